package scriptedmodel

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
)

// newID is random, since a CLI joins the messages of a resumed session that have
// the same id, though another server gave them.
func newID(prefix string) string { return prefix + "_" + rand.Text() }

func quote(text string) string {
	encoded, _ := json.Marshal(text) // A string always encodes.
	return string(encoded)
}

// sendEvent writes a server-sent event whose JSON repeats its name as its type.
func sendEvent(w http.ResponseWriter, name, fields string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", name, name, fields)
}

func sendJSON(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}
