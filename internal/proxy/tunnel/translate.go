package tunnel

import (
	"crypto/tls"
	"io"
	"maps"
	"net"
	"net/http"
	"time"
)

const idleTimeout = time.Minute

// translate passes HTTP/1.1 requests on as HTTP/2, which is plain if config is nil. It returns when the listener is closed.
func translate(listener net.Listener, config *tls.Config, address string, failed func(error)) {
	transport := &http.Transport{
		Protocols: new(http.Protocols), TLSClientConfig: config.Clone(), DisableCompression: true, IdleConnTimeout: idleTimeout,
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout,
	}
	scheme := "https"
	if config == nil {
		scheme = "http"
	}
	transport.Protocols.SetHTTP2(config != nil)
	transport.Protocols.SetUnencryptedHTTP2(config == nil)
	relay := func(w http.ResponseWriter, r *http.Request) {
		out := r.Clone(r.Context())
		out.RequestURI, out.URL.Scheme, out.URL.Host = "", scheme, address
		if out.Header["User-Agent"] == nil {
			out.Header.Set("User-Agent", "") // Or Go would send its own.
		}
		response, err := transport.RoundTrip(out)
		if err != nil {
			failed(err)
			panic(http.ErrAbortHandler) // No status of ours may pass for the backend's.
		}
		defer response.Body.Close()
		// An error of gRPC has the status 200, for which an authorizer's client would be admitted.
		if status := response.Header.Get("Grpc-Status"); status != "" && status != "0" {
			response.StatusCode = http.StatusBadGateway
		}
		maps.Copy(w.Header(), response.Header)
		w.WriteHeader(response.StatusCode)
		if _, err := io.Copy(w, response.Body); err != nil {
			panic(http.ErrAbortHandler)
		}
	}
	server := &http.Server{Handler: http.HandlerFunc(relay), ReadHeaderTimeout: connectTimeout, IdleTimeout: idleTimeout}
	_ = server.Serve(listener) // Its error says that the listener is closed.
}
