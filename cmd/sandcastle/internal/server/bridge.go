package server

import (
	"crypto/tls"
	"net/http"
	"strings"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/bridgehost"
)

func (s *Server) newBridge() *bridgehost.Host {
	options := bridgehost.Options{Dir: s.Dir, Config: s.Config, Trust: s.Trust, Token: s.Token, Warn: s.Notify}
	if s.Certificate != nil {
		options.TLS = &tls.Config{Certificates: []tls.Certificate{*s.Certificate}}
	}
	return bridgehost.New(options)
}

func (s *Server) serveBridge(w http.ResponseWriter, r *http.Request) error {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		w.Header().Set("Upgrade", "websocket")
		return errorf(http.StatusUpgradeRequired, "the bridge is a WebSocket: connect to it with a client of those")
	}
	s.bridge.ServeHTTP(w, r)
	return nil
}
