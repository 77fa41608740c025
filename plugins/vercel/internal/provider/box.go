package provider

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// planLimits are the longest that a session may be, which no call tells.
var planLimits = []time.Duration{24 * time.Hour, 45 * time.Minute}

type box struct {
	Sandbox named
	Session session
	Routes  []route

	service *service
}

// session is one run of a sandbox's machine, and the only one, as ours do not persist.
type session struct {
	ID, Status                    string
	Timeout, CreatedAt, StartedAt int64
	// InteractivePort is the service's own, so it is never asked for.
	InteractivePort uint16
}

type route struct {
	URL  string
	Port uint16
}

func (s session) end() int64 { return cmp.Or(s.StartedAt, s.CreatedAt) + s.Timeout }

func (b *box) Record() cloud.Record {
	n := b.Sandbox
	n.Status, n.ExpiresAt = b.Session.Status, b.Session.end()
	return b.service.record(n)
}

// post is a request to the session.
func (b *box) post(path string, body []byte) cloud.Request {
	return cloud.Request{Method: http.MethodPost, Path: "/v2/sandboxes/sessions/" + url.PathEscape(b.Session.ID) + path, Body: body, Repeatable: true}
}

// Extend falls back on each plan's limit, since Vercel refuses to go past that.
func (b *box) Extend(ctx context.Context, lifetime time.Duration) (time.Time, error) {
	end := b.Record().EndsAt
	had := time.Duration(b.Session.Timeout) * time.Millisecond
	wanted := had + (lifetime - time.Until(end)).Truncate(time.Second) + time.Second
	for _, total := range append([]time.Duration{wanted}, planLimits...) {
		if total <= had || total > wanted {
			continue
		}
		request := b.post("/extend-timeout", cloud.JSON(map[string]int64{"duration": (total - had).Milliseconds()}))
		request.Repeatable = false // It adds.
		answer, err := cloud.Call[struct{ Session session }](ctx, b.service.api, request)
		if _, code := cloud.Answered(err); code != "sandbox_timeout_invalid" {
			return b.service.time(answer.Session.end()), err
		}
	}
	return end, nil
}

func (b *box) Delete(ctx context.Context) error {
	return b.service.api.Do(ctx, b.service.request(http.MethodDelete, b.Sandbox.Name))
}

func (b *box) Expose(ctx context.Context, port uint16) (sdk.Endpoint, error) {
	ports := []uint16{port}
	for _, r := range b.Routes {
		if r.Port == port {
			return sdk.Endpoint{URL: r.URL}, nil
		}
		if r.Port != b.Session.InteractivePort {
			ports = append(ports, r.Port)
		}
	}
	if len(ports) > maxPorts {
		return sdk.Endpoint{}, sdk.Failf(sdk.FailureInvalid, "the sandbox has the %d ports that Vercel allows: use one of those", maxPorts)
	}
	request := b.service.request(http.MethodPatch, b.Sandbox.Name)
	request.Body = cloud.JSON(map[string][]uint16{"ports": ports})
	answer, err := cloud.Call[struct{ Routes []route }](ctx, b.service.api, request)
	for _, r := range answer.Routes {
		if r.Port == port {
			return sdk.Endpoint{URL: r.URL}, nil
		}
	}
	return sdk.Endpoint{}, cmp.Or(err, fmt.Errorf("port %d got no URL from Vercel: name it in the option ports", port))
}

func (b *box) Upload(ctx context.Context, path string, data []byte) error {
	body := bytes.NewBuffer(make([]byte, 0, len(data)+8<<10))
	zipped, _ := gzip.NewWriterLevel(body, gzip.BestSpeed) // The level is valid.
	archive := tar.NewWriter(zipped)
	err := archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o644, Size: int64(len(data)), ModTime: time.Now()})
	_, writeErr := archive.Write(data)
	if err := errors.Join(err, writeErr, archive.Close(), zipped.Close()); err != nil {
		return err
	}
	request := b.post("/fs/write", body.Bytes())
	request.Header = http.Header{"Content-Type": {"application/gzip"}, "X-Cwd": {"/"}}
	return b.service.api.Do(ctx, request)
}

func (b *box) Download(ctx context.Context, path string, data []byte) error {
	return b.service.api.Fill(ctx, b.post("/fs/read", cloud.JSON(map[string]string{"path": path})), data)
}
