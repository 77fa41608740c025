package server

import (
	"net/http"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOnRequests(t *testing.T) {
	s, others := start(t, Options{}), 0
	bothsides.Cut(t, maxRequests, func(n int) bool {
		for ; others < n-1; others++ {
			s.requests <- struct{}{}
		}
		return s.ask("GET /v1/openapi.yaml", "", nil).status == http.StatusTooManyRequests
	})
}
