package pluginhost

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/protobuf/proto"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

func TestTheLimitOnOptions(t *testing.T) {
	schema := &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{"a": {Type: "string"}}}
	bothsides.Refused(t, maxOptionsBytes, func(n int) error {
		_, err := fit(schema, sdk.Options{"a": json.RawMessage(`"` + strings.Repeat("x", n-len(`{"a":""}`)) + `"`)})
		return err
	}, "1 MiB", "shorten")
}

func TestTheLimitOnAnAgentsCommands(t *testing.T) {
	bothsides.Refused(t, maxCommands, func(n int) (err error) {
		ctx, cancel := context.WithCancel(t.Context())
		r := &relay{commands: map[uint64]*wire.Callee{}, send: func(*pb.RunRequest) error { return nil }}
		r.exec = func(ctx context.Context, _ *pb.ExecStart, _ wire.Stdio) (*pb.ExecExit, error) {
			<-ctx.Done()
			return &pb.ExecExit{}, nil
		}
		defer r.running.Wait()
		defer cancel()
		for id := 0; id < n && err == nil; id++ {
			err = r.deliver(ctx, &pb.AgentExecInput{Id: uint64(id), Input: &pb.ExecInput{Input: &pb.ExecInput_Start{Start: &pb.ExecStart{}}}})
		}
		return err
	}, "256 commands", "wait")
}

func TestTheLimitOnAMessage(t *testing.T) {
	plugin := Probe(t.Context(), Location{Path: filepath.Join(testenv.Bin(t), "sandcastle-plugin-none")}, Place{})
	if plugin.Err != nil {
		t.Fatal(plugin.Err)
	}
	defer plugin.Close()
	provider := plugin.Providers[0]
	padded := func(n int) []byte { return []byte("{}" + strings.Repeat(" ", n-2)) }
	const near = wire.MaxMessage - 1<<20
	envelope := proto.Size(&pb.ValidateRequest{Config: provider.config(padded(near))}) - near
	bothsides.Refused(t, wire.MaxMessage, func(n int) error {
		_, err := provider.Validate(t.Context(), padded(n-envelope))
		return err
	}, "4194304")
}
