package provider

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
)

// toolbox is the API of a sandbox's own daemon, which is on another host.
type toolbox struct {
	api *cloud.API
	// unsafe is why the key may not go there. Such a sandbox can still be deleted.
	unsafe error
}

func (s *service) toolbox(b sandbox) toolbox {
	if err := cloud.CheckEndpoint("the toolbox URL that Daytona gave", b.ToolboxProxyURL); err != nil {
		return toolbox{unsafe: err}
	}
	return toolbox{api: &cloud.API{
		Title: s.api.Title, Header: s.api.Header, Secrets: s.api.Secrets, LoginCure: s.api.LoginCure,
		Base: strings.TrimRight(b.ToolboxProxyURL, "/") + "/" + url.PathEscape(b.ID),
	}}
}

func (t toolbox) Upload(ctx context.Context, path string, data []byte) error {
	if t.unsafe != nil {
		return t.unsafe
	}
	return t.api.Do(ctx, cloud.Request{
		Method: http.MethodPost, Path: "/files/upload-v2", Query: url.Values{"path": {path}},
		Header: http.Header{"Content-Type": {"application/octet-stream"}}, Body: data, Repeatable: true,
	})
}

func (t toolbox) Download(ctx context.Context, path string, data []byte) error {
	if t.unsafe != nil {
		return t.unsafe
	}
	return t.api.Fill(ctx, cloud.Request{Method: http.MethodGet, Path: "/files/download", Query: url.Values{"path": {path}}}, data)
}
