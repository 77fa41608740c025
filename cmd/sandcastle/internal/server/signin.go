package server

import (
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
)

// signInHTML is all that a browser gets without the token, since a page load cannot carry one.
// It fetches the dashboard with the token, which it keeps in the tab's own storage.
//
//go:embed signin.html
var signInHTML string

func signedIn(w http.ResponseWriter, _ *http.Request) error {
	signInPage(w, http.StatusOK)
	return nil
}

func signInPage(w http.ResponseWriter, status int) {
	// With strict-dynamic, only the page's own script can add another.
	w.Header().Set("Content-Security-Policy", fmt.Sprintf(
		"default-src 'none'; script-src %s 'strict-dynamic'; style-src %s; img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
		digestOf("script"), digestOf("style")))
	write(w, status, "text/html; charset=utf-8", []byte(signInHTML))
}

func digestOf(element string) string {
	_, content, _ := strings.Cut(signInHTML, "<"+element+">")
	content, _, _ = strings.Cut(content, "</"+element+">")
	digest := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}
