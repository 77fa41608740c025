package provider

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/vercel"
)

type service struct {
	api     *cloud.API
	project string
	options vercel.Options
}

type createRequest struct {
	ProjectID string `json:"projectId"`
	Name      string `json:"name"`
	Image     string `json:"image,omitempty"`
	Source    struct {
		Type       string `json:"type"`
		SnapshotID string `json:"snapshotId"`
	} `json:"source,omitzero"`
	Resources struct {
		VCPUs int `json:"vcpus"`
	} `json:"resources,omitzero"`
	Region        string            `json:"region,omitempty"`
	Timeout       int64             `json:"timeout"`
	Tags          map[string]string `json:"tags"`
	Ports         []int             `json:"ports"`
	NetworkPolicy policy            `json:"networkPolicy"`
	// Persistent is Vercel's default, and would leave a billed snapshot at each lapse.
	Persistent bool `json:"persistent"`
}

// named is the record that Vercel calls a sandbox. Its times are in milliseconds.
type named struct {
	Name, Status         string
	Tags                 map[string]string
	CreatedAt, ExpiresAt int64
}

func (s *service) Create(ctx context.Context, spec cloud.Spec) (cloud.Box, error) {
	o := s.options
	if spec.Image != "" {
		o.Image, o.Snapshot = spec.Image, ""
	}
	network, err := policyOf(o, spec.Network)
	if err != nil {
		return nil, err
	}
	body := createRequest{
		ProjectID: s.project, Name: cloud.NamePrefix + spec.ID, Image: o.Image, Region: o.Region, Timeout: spec.Lifetime.Milliseconds(),
		Tags: spec.Labels, Ports: append([]int{}, o.Ports...), NetworkPolicy: network,
	}
	body.Resources.VCPUs = o.CPUs
	if o.Snapshot != "" {
		body.Source.Type, body.Source.SnapshotID = "snapshot", o.Snapshot
	}
	return s.box(ctx, cloud.Request{Method: http.MethodPost, Path: "/v3/sandboxes", Body: cloud.JSON(body)})
}

func (s *service) Find(ctx context.Context, id, key string) (cloud.Box, error) {
	request := s.request(http.MethodGet, cmp.Or(key, cloud.NamePrefix+id))
	request.Query.Set("resume", "false")
	box, err := s.box(ctx, request)
	if cloud.Refused(err, http.StatusNotFound, http.StatusGone) {
		return nil, cloud.ErrNotFound
	}
	return box, err
}

func (s *service) List(ctx context.Context, cursor string) (page []cloud.Record, next string, err error) {
	query := url.Values{"project": {s.project}, "tags": {cloud.LabelOurs + ":1"}}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	answer, err := cloud.Call[struct {
		Sandboxes  []named
		Pagination struct{ Next string }
	}](ctx, s.api, cloud.Request{Method: http.MethodGet, Path: "/v2/sandboxes", Query: query})
	for _, n := range answer.Sandboxes {
		page = append(page, s.record(n))
	}
	return page, answer.Pagination.Next, err
}

// request is for one named sandbox.
func (s *service) request(method, name string) cloud.Request {
	return cloud.Request{Method: method, Path: "/v2/sandboxes/" + url.PathEscape(name), Query: url.Values{"projectId": {s.project}}, Repeatable: true}
}

func (s *service) box(ctx context.Context, request cloud.Request) (cloud.Box, error) {
	b, err := cloud.Call[box](ctx, s.api, request)
	b.service = s
	return &b, err
}

func (s *service) record(n named) cloud.Record {
	r := cloud.Record{Key: n.Name, Labels: n.Tags, State: n.Status, CreatedAt: s.time(n.CreatedAt), EndsAt: s.time(n.ExpiresAt)}
	switch n.Status {
	case "running":
		r.Phase = cloud.Running
	case "stopping", "stopped", "snapshotting", "failed", "aborted":
		r.Phase = cloud.Ended
	}
	return r
}

func (s *service) time(milliseconds int64) time.Time {
	if milliseconds == 0 {
		return time.Time{}
	}
	return s.api.HostTime(time.UnixMilli(milliseconds))
}
