package pi

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var host = agenttest.Host[Options]{Provider: Provider, Config: sdk.Config[Options]{Options: Options{Effort: "high"}}}

var cli = agenttest.RealCLI[Options]{Host: host, Key: "ANTHROPIC_API_KEY", Price: agenttest.PriceOfReply, ShortPrompt: true}

func TestRealCLI(t *testing.T) {
	box := agenttest.NewBox(t)
	box.Env = map[string]string{"ANTHROPIC_BASE_URL": agenttest.ModelURL + "/v1/"}
	cli.Check(t, box, map[string]func(*testing.T, agenttest.Box){"login": testLogin})
}

func testLogin(t *testing.T, box agenttest.Box) {
	delete(box.Env, "ANTHROPIC_API_KEY")
	home := t.TempDir()
	agenttest.WriteFile(t, filepath.Join(home, ".pi/agent/auth.json"),
		`{"anthropic":{"type":"oauth","access":"dummy","refresh":"once","expires":99999999999999}}`)
	host := host
	host.Config.Options.Login, host.Config.HostEnv = true, map[string]string{"HOME": home}
	// This prompt is too long for an argument.
	host.Run(t, box, strings.Repeat("More. ", 30_000)+agenttest.Codeword).WantSuccess(t, scriptedmodel.Remembered+agenttest.Words)
}
