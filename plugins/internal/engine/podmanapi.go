package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const maxPodmanAnswer = 1 << 20

// createPodman uses Podman's own API. Its copy of Docker's splits paths at commas
// and colons, and takes the CPU limit in another form.
func (e *engine) createPodman(ctx context.Context, s spec) (made container.CreateResponse, err error) {
	body, err := json.Marshal(s.podman())
	if err != nil {
		return made, err
	}
	made, err = askPodman[container.CreateResponse](ctx, e, http.MethodPost, "/containers/create", body)
	if err != nil || s.host.Runtime == "" {
		return made, err
	}
	// A runtime is chosen for safety, and some releases use their own without a word.
	got, err := askPodman[struct{ OCIRuntime string }](ctx, e, http.MethodGet, "/containers/"+made.ID+"/json", nil)
	if err == nil && filepath.Base(got.OCIRuntime) != s.host.Runtime {
		err = sdk.Failf(sdk.FailureInvalid, "Podman would use the runtime %s instead of %s; set `runtime` under [engine] in its containers.conf", got.OCIRuntime, s.host.Runtime)
	}
	return made, err
}

func askPodman[T any](ctx context.Context, e *engine, method, path string, body []byte) (answer T, err error) {
	request, err := http.NewRequestWithContext(ctx, method, e.podmanURL("/v4.0.0/libpod"+path), bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := e.HTTPClient().Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return answer, nil
	}
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxPodmanAnswer))
	if response.StatusCode < http.StatusMultipleChoices {
		err = decoder.Decode(&answer)
		return answer, err
	}
	var refusal struct{ Cause, Message string }
	if decoder.Decode(&refusal) == nil && refusal.Cause != "" {
		return answer, errors.New(refusal.Message)
	}
	return answer, fmt.Errorf("the engine at %s answered %q; use Podman 4.3 or later", e.endpoint.Host, response.Status)
}

// attachPodman switches the detach keys off, which Docker's client cannot ask for.
// Podman looks for them even without a terminal, and would hold those bytes back.
func (e *engine) attachPodman(ctx context.Context, id string) (types.HijackedResponse, error) {
	// Attaching would set the container up too, but lose the reason if that fails.
	if _, err := askPodman[struct{}](ctx, e, http.MethodPost, "/containers/"+id+"/init", nil); err != nil {
		return types.HijackedResponse{}, err
	}
	conn, err := e.DialHijack(ctx, e.podmanURL("/v"+e.ClientVersion()+"/containers/"+id+"/attach?stream=1&stdin=1&stdout=1&stderr=1&detachKeys="), "tcp", nil)
	if err != nil {
		return types.HijackedResponse{}, err
	}
	return types.NewHijackedResponse(conn, ""), nil
}

func (e *engine) podmanURL(path string) string {
	if address, ok := strings.CutPrefix(e.endpoint.Host, "tcp://"); ok {
		return "http://" + strings.TrimSuffix(address, "/") + path
	}
	return "http://podman" + path // The transport dials the socket whatever the name.
}
