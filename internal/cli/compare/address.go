package compare

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Address says where one controller listens: a host and a port for "http", "https" or both.
type Address map[string]string

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// ParseAddress takes HOST for ports 80 and 443, HOST:PORT for HTTP alone, HOST:PORT,PORT for HTTP and HTTPS, or one or
// two URLs with a comma between them.
func ParseAddress(text string) (Address, error) {
	bad := fmt.Errorf("%q is not an address; write HOST, HOST:HTTP_PORT,HTTPS_PORT, or a URL with no path", text)
	address, host := Address{}, ""
	for i, part := range strings.Split(text, ",") {
		if _, err := strconv.ParseUint(part, 10, 16); err == nil && i == 1 {
			part = "https://" + net.JoinHostPort(host, part)
		} else if ip, err := netip.ParseAddr(part); err == nil && ip.Is6() {
			part = "[" + part + "]"
		}
		bare := !strings.Contains(part, "://")
		if bare {
			part = "http://" + part
		}
		u, err := url.Parse(part)
		if err != nil || u.Hostname() == "" || defaultPorts[u.Scheme] == "" || address[u.Scheme] != "" || strings.Trim(u.RequestURI(), "/") != "" {
			return nil, bad
		}
		host = u.Hostname()
		port := u.Port()
		if port == "" {
			port = defaultPorts[u.Scheme]
			if bare {
				address["https"] = net.JoinHostPort(host, defaultPorts["https"])
			}
		}
		address[u.Scheme] = net.JoinHostPort(host, port)
	}
	return address, nil
}
