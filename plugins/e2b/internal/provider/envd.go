package provider

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
)

const (
	// envdPort is where E2B's daemon, envd, listens in each sandbox.
	envdPort = 49983
	// oldUser is the user of a template whose envd has no default.
	oldUser = "user"
)

// ownDomains have a gateway, so that all sandboxes share a connection.
var ownDomains = []string{defaultDomain, "e2b.dev", "e2b.pro"}

// envdOf is a client that has the sandbox's token, and never the account's key.
func (b *box) envdOf(one sandbox) *cloud.API {
	gateway := b.service.gateway
	if gateway == "" && slices.Contains(ownDomains, b.domain) {
		gateway = "https://sandbox." + b.domain
	}
	route := b.route(gateway, envdPort)
	envd := &cloud.API{
		Title: "E2B", Base: route.URL, Header: http.Header{"X-Access-Token": {one.EnvdAccessToken}}, Secrets: []string{one.EnvdAccessToken},
		LoginCure: "the sandbox refused its own token: check E2B_DOMAIN and E2B_SANDBOX_URL, or build the template again",
	}
	for name, value := range route.Headers {
		envd.Header.Set(name, value)
	}
	if needsUser(one.EnvdVersion) {
		// Commands read the first, and files the second.
		envd.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(oldUser+":")))
		envd.Query = url.Values{"username": {oldUser}}
	}
	return envd
}

// needsUser reports whether envd is older than 0.4.0.
func needsUser(version string) bool {
	var minor int
	_, err := fmt.Sscanf(strings.TrimPrefix(version, "v"), "0.%d", &minor)
	return err == nil && minor < 4
}

// Upload sends a form, which unlike a raw body every envd takes.
func (b *box) Upload(ctx context.Context, path string, data []byte) error {
	body := bytes.NewBuffer(make([]byte, 0, len(data)+1<<10))
	form := multipart.NewWriter(body)
	file, _ := form.CreateFormFile("file", path) // A buffer takes every write.
	_, _ = file.Write(data)
	_ = form.Close()
	return b.envd.Do(ctx, cloud.Request{
		Method: http.MethodPost, Path: "/files", Query: url.Values{"path": {path}},
		Header: http.Header{"Content-Type": {form.FormDataContentType()}}, Body: body.Bytes(), Repeatable: true,
	})
}

func (b *box) Download(ctx context.Context, path string, data []byte) error {
	return b.envd.Fill(ctx, cloud.Request{Method: http.MethodGet, Path: "/files", Query: url.Values{"path": {path}}}, data)
}

// explain tells a sandbox that has stopped from a passing fault. Both answer 502, and
// only the second is worth waiting out.
func (b *box) explain(ctx context.Context, err error) error {
	if cloud.Refused(err, http.StatusConflict) {
		return b.envd.Broken(err) // It is between states, as for a snapshot.
	} else if !cloud.Refused(err, http.StatusBadGateway) {
		return err
	}
	switch record, lookErr := b.afresh(ctx); {
	case errors.Is(lookErr, cloud.ErrNotFound):
		return lookErr
	case record.Phase == cloud.Asleep:
		return errors.New("the sandbox was paused")
	}
	return err
}
