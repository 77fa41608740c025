package provider

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// hobbyLimit is a timeout that no plan refuses.
const hobbyLimit = time.Hour

type box struct {
	service *service
	record  cloud.Record
	domain  string
	envd    *cloud.API
}

var _ cloud.Sleeper = (*box)(nil)

func (s *service) box(one sandbox, record cloud.Record) *box {
	b := &box{service: s, record: record, domain: cmp.Or(one.Domain, s.domain)}
	b.envd = b.envdOf(one)
	return b
}

func (b *box) Record() cloud.Record { return b.record }

// afresh is the record as it is now.
func (b *box) afresh(ctx context.Context) (cloud.Record, error) {
	found, err := b.service.Find(ctx, "", b.record.Key)
	if err != nil {
		return cloud.Record{}, err
	}
	return found.Record(), nil
}

func timeout(lifetime time.Duration) []byte {
	return cloud.JSON(map[string]int32{"timeout": seconds(lifetime)})
}

// Extend reads the end back, since E2B cuts it to the plan's limit without a word.
func (b *box) Extend(ctx context.Context, lifetime time.Duration) (time.Time, error) {
	// It is not Repeatable: it would undo a longer lease that another host got meanwhile.
	if err := b.service.api.Do(ctx, cloud.Request{Method: http.MethodPost, Path: pathOf(b.record.Key) + "/timeout", Body: timeout(lifetime)}); err != nil {
		return time.Time{}, err
	}
	record, err := b.afresh(ctx)
	return record.EndsAt, err
}

// connect wakes the sandbox if it is paused, and never shortens its life.
func (b *box) connect(ctx context.Context, lifetime time.Duration) (sandbox, error) {
	return cloud.Call[sandbox](ctx, b.service.api, cloud.Request{
		Method: http.MethodPost, Path: "/v2" + pathOf(b.record.Key) + "/connect", Body: timeout(min(lifetime, hobbyLimit)), Repeatable: true,
	})
}

func (b *box) Wake(ctx context.Context, lifetime time.Duration) error {
	_, err := b.connect(ctx, lifetime)
	return err
}

func (b *box) Delete(ctx context.Context) error {
	return b.service.api.Do(ctx, cloud.Request{Method: http.MethodDelete, Path: pathOf(b.record.Key), Repeatable: true})
}

// Expose opens nothing, since every port has a URL. It fetches the token that they need.
func (b *box) Expose(ctx context.Context, port uint16) (sdk.Endpoint, error) {
	switch {
	case port == envdPort:
		return sdk.Endpoint{}, sdk.Failf(sdk.FailureInvalid, "port %d is E2B's own: use another", port)
	case b.record.Phase != cloud.Running:
		// Asking would wake it, and give an end to what had none.
		return sdk.Endpoint{}, fmt.Errorf("the sandbox is %s: run a command in it to wake it", b.record.State)
	}
	connected, err := b.connect(ctx, time.Until(b.record.EndsAt)-time.Second)
	if err != nil {
		return sdk.Endpoint{}, err
	}
	endpoint := b.route(b.service.gateway, port)
	if token := connected.TrafficAccessToken; token != "" {
		endpoint.Headers["E2b-Traffic-Access-Token"] = token
	}
	return endpoint, nil
}

// route leads to a port: through a gateway if there is one, or else by a name of its own.
func (b *box) route(gateway string, port uint16) sdk.Endpoint {
	if gateway == "" {
		return sdk.Endpoint{URL: fmt.Sprintf("https://%d-%s.%s", port, b.record.Key, b.domain), Headers: map[string]string{}}
	}
	return sdk.Endpoint{URL: gateway, Headers: map[string]string{"E2b-Sandbox-Id": b.record.Key, "E2b-Sandbox-Port": strconv.Itoa(int(port))}}
}
