package engine

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/docker/docker/client"
)

func TestAnImageIsReadThoughAnotherIsRemovedMeanwhile(t *testing.T) {
	for stumbles, want := range map[int32]string{inspectTries - 1: "found", inspectTries: ""} {
		var asked atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
			if asked.Add(1) <= stumbles {
				http.Error(out, "failed to convert ImageData to ImageInspect 'ours': image not known", http.StatusInternalServerError)
				return
			}
			_, _ = io.WriteString(out, `{"Id": "found"}`)
		}))
		t.Cleanup(server.Close)
		api, err := client.NewClientWithOpts(client.WithHost("tcp://" + server.Listener.Addr().String()))
		if err != nil {
			t.Fatal(err)
		}
		if found, err := (&engine{Client: api}).inspectImage(t.Context(), "ours"); found.ID != want || (err == nil) != (want != "") {
			t.Errorf("after %d failures: got %q and %v, want %q", stumbles, found.ID, err, want)
		}
	}
}
