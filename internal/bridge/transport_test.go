package bridge

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

func TestASilentPeerIsNoticed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			<-t.Context().Done() // Without a reader, no ping is answered.
			_ = conn.CloseNow()
		}
	}))
	t.Cleanup(server.Close)
	conn, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // Dial does.
	if err != nil {
		t.Fatal(err)
	}
	client := NewClient(overWebSocket(conn, 10*time.Millisecond), func(Event) {})
	if _, err := HostStatus.Call(t.Context(), client, None{}); err == nil || !strings.Contains(err.Error(), "was cut: nothing has come") {
		t.Errorf("the call ended with %v", err)
	}
}
