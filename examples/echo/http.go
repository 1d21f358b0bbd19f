package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/coder/websocket"
)

func routes(app string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", describe(app))
	mux.HandleFunc("/status/{code}", answerStatus)
	mux.HandleFunc("/auth", authenticate)
	mux.HandleFunc("/ws", echoWebSocket)
	mux.HandleFunc("/peer", namePeers)
	return mux
}

func delayed(delay time.Duration, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		next.ServeHTTP(w, r)
	})
}

// describe answers with the request as it arrived.
func describe(app string) http.HandlerFunc {
	pod, _ := os.Hostname()
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(struct {
			App     string      `json:"app"`
			Pod     string      `json:"pod"`
			Method  string      `json:"method"`
			Host    string      `json:"host"`
			URI     string      `json:"uri"`
			Headers http.Header `json:"headers"`
		}{app, pod, r.Method, r.Host, r.RequestURI, r.Header})
	}
}

// namePeers tells a load test the addresses of the proxy that asked, and of this pod.
func namePeers(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Proxy", r.RemoteAddr)
	w.Header().Set("X-Backend", fmt.Sprint(r.Context().Value(http.LocalAddrContextKey)))
}

func answerStatus(w http.ResponseWriter, r *http.Request) {
	code, err := strconv.Atoi(r.PathValue("code"))
	if err != nil || code < 200 || code > 599 {
		code = http.StatusBadRequest
	}
	w.WriteHeader(code)
}

// authenticate stands in for the service behind an auth-url annotation.
func authenticate(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer sesame" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	w.Header().Set("X-User", "sample-user")
}

func echoWebSocket(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered.
	}
	conn := websocket.NetConn(r.Context(), socket, websocket.MessageText)
	defer conn.Close()
	_, _ = io.Copy(conn, conn)
}
