package provider

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/e2b"
	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
)

type service struct {
	api     *cloud.API
	options e2b.Options
	// domain is that of a sandbox which names none. A gateway, if set, leads to them all.
	domain, gateway string
}

type createRequest struct {
	TemplateID string            `json:"templateID"`
	Timeout    int32             `json:"timeout"`
	Metadata   map[string]string `json:"metadata"`
	Network    policy            `json:"network"`
}

// sandbox has what any answer says of one. A list has no token or domain, and only
// a create and a connect have the traffic token, but no state, times or metadata.
type sandbox struct {
	SandboxID, State, Domain, EnvdVersion string
	EnvdAccessToken, TrafficAccessToken   string
	Metadata                              map[string]string
	StartedAt, EndAt                      time.Time
}

func (s *service) Create(ctx context.Context, spec cloud.Spec) (cloud.Box, error) {
	o, now := s.options, time.Now()
	network, err := policyOf(o, spec.Network)
	if err != nil {
		return nil, err
	}
	body := createRequest{TemplateID: cmp.Or(o.Template, o.Snapshot, "base"), Timeout: seconds(spec.Lifetime), Metadata: spec.Labels, Network: network}
	made, err := cloud.Call[sandbox](ctx, s.api, cloud.Request{Method: http.MethodPost, Path: "/v2/sandboxes", Body: cloud.JSON(body)})
	if cloud.Refused(err, http.StatusNotFound) {
		return nil, fmt.Errorf("%w; give a template or snapshot of the team that E2B_API_KEY belongs to, or a public one", err)
	} else if err != nil {
		return nil, err
	}
	return s.box(made, cloud.Record{Key: made.SandboxID, Labels: spec.Labels, Phase: cloud.Running, State: "running", CreatedAt: now, EndsAt: now.Add(spec.Lifetime)}), nil
}

func (s *service) Find(ctx context.Context, id, key string) (cloud.Box, error) {
	if key == "" {
		page, _, err := s.list(ctx, cloud.LabelID, id, "")
		if len(page) == 0 {
			return nil, cmp.Or(err, cloud.ErrNotFound)
		}
		key = page[0].Key
	}
	found, err := cloud.Call[sandbox](ctx, s.api, cloud.Request{Method: http.MethodGet, Path: pathOf(key)})
	if cloud.Refused(err, http.StatusNotFound) {
		return nil, cloud.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	return s.box(found, s.record(found)), nil
}

func (s *service) List(ctx context.Context, cursor string) (page []cloud.Record, next string, err error) {
	return s.list(ctx, cloud.LabelOurs, "1", cursor)
}

func (s *service) list(ctx context.Context, label, value, cursor string) (page []cloud.Record, next string, err error) {
	// The filter is a query within the query, and E2B unescapes it twice.
	query := url.Values{"metadata": {url.Values{label: {url.QueryEscape(value)}}.Encode()}, "state": {"running,paused"}}
	if cursor != "" {
		query.Set("nextToken", cursor)
	}
	var listed []sandbox
	err = s.api.Fetch(ctx, cloud.Request{Method: http.MethodGet, Path: "/v2/sandboxes", Query: query}, func(header http.Header, body io.Reader) error {
		listed, next = nil, header.Get("X-Next-Token")
		return cloud.Decode(body, &listed)
	})
	for _, one := range listed {
		page = append(page, s.record(one))
	}
	return page, next, err
}

func (s *service) record(one sandbox) cloud.Record {
	r := cloud.Record{Key: one.SandboxID, Labels: one.Metadata, State: one.State, CreatedAt: s.api.HostTime(one.StartedAt)}
	switch one.State {
	case "running":
		r.Phase, r.EndsAt = cloud.Running, s.api.HostTime(one.EndAt)
	case "paused":
		r.Phase = cloud.Asleep // It has no end: EndAt is when it was paused.
	}
	return r
}

func pathOf(key string) string { return "/sandboxes/" + url.PathEscape(key) }

// seconds is never 0, which would end a sandbox at once.
func seconds(lifetime time.Duration) int32 {
	return int32(min(max(math.Ceil(lifetime.Seconds()), 1), math.MaxInt32))
}
