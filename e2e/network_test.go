package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// proxied is an address of the host's loopback that programs ask a proxy for, unlike 127.0.0.1.
const proxied = "127.0.0.2"

// site is a server of the test's own, which counts the connections that reach it.
type site struct {
	*httptest.Server
	address string
	visits  atomic.Int64
}

func serve(t testing.TB, host string, start func(*httptest.Server), handler http.Handler) *site {
	listener, err := net.Listen("tcp", host+":0")
	must(t, err)
	s := &site{address: listener.Addr().String()}
	s.Server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.visits.Add(1)
		}
	}}}
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

func greeter(t testing.TB, host string) *site {
	return serve(t, host, (*httptest.Server).Start, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else {
			fmt.Fprintln(w, "hello")
		}
	}))
}

// forge serves, over TLS, the world's repository and a registry with one package.
func (w *world) forge() *site {
	s := serve(w.t, proxied, (*httptest.Server).StartTLS, http.FileServer(http.Dir(w.path("../served"))))
	w.write("../package/package.json", `{"name": "tiny", "version": "1.0.0"}`)
	w.write("../package/index.js", "from npm\n")
	w.write("../served/tiny", `{"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "tiny", "version": "1.0.0", "dist": {"tarball": "`+s.URL+`/tiny.tgz"}}}}`)
	w.sh("cd ..; tar czf served/tiny.tgz package; git clone -q --bare repo served/repo.git; git -C served/repo.git update-server-info")
	return s
}

// withClients returns the flags and the script that lend a sandbox the host's curl and npm.
func (w *world) withClients() (flags []string, script string) {
	npm := w.sh("export " + startingPath() + `; dirname "$(dirname "$(readlink -f "$(command -v npm)")")"`)
	mounts := fmt.Sprintf(`mounts=[{"host": "/usr", "sandbox": "/lent/usr", "readonly": true}, {"host": %q, "sandbox": "/lent/npm", "readonly": true},
		{"host": %q, "sandbox": "/lent/node", "readonly": true}]`, npm, filepath.Join(agentPrograms(w.t), "bin/node"))
	return []string{"--sandbox-opt", mounts}, fmt.Sprintf(`lib=$(dirname /lent/usr/lib/*-linux-gnu/libcurl.so.4)
		curl() { $lib/ld-linux*.so.? --library-path $lib /lent%s -sk "$@"; }
		npm() { /lent/node /lent/npm/bin/npm-cli.js --strict-ssl=false --no-audit --no-update-notifier --fetch-retries=0 "$@"; }
		`, testenv.Program(w.t, "curl"))
}

func allowing(hosts ...string) []string {
	flags := []string{"--network-mode", "allow"}
	for _, host := range hosts {
		flags = append(flags, "--allow-host", host)
	}
	return flags
}

func hostsOf(hosts []event.Host, refused bool) string {
	var addresses []string
	for _, host := range hosts {
		if host.Refused == refused {
			addresses = append(addresses, host.Address)
		}
	}
	return strings.Join(addresses, " ")
}

func TestOnlyAllowedHostsAreReached(t *testing.T) {
	t.Parallel()
	for name, choose := range map[string]func(*world) *world{"native": func(w *world) *world { return w }, "docker": (*world).withDocker} {
		t.Run(name, func(t *testing.T) {
			w := choose(newWorld(t))
			forge, plain, local, other := w.forge(), greeter(t, proxied), greeter(t, "127.0.0.1"), greeter(t, proxied)
			flags, script := w.withClients()
			script += strings.NewReplacer("FORGE", forge.URL, "PLAIN", plain.URL, "LOCAL", local.URL, "OTHER", other.URL).Replace(`cd /tmp
				curl PLAIN; curl LOCAL
				git -c http.sslVerify=false clone -q FORGE/repo.git; cat repo/a.txt
				npm install --registry FORGE tiny >&2; cat node_modules/tiny/index.js
				curl http://refused.test/; curl https://refused.test/ || echo no tunnel
				curl -w '%{http_code}\n' -o body OTHER
				curl -L -w '%{http_code} after %{num_redirects}\n' -o body 'PLAIN/?to=OTHER'
				git ls-remote OTHER 2>/dev/null || echo no git
				unset http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY
				curl OTHER || curl PLAIN || echo nothing without the proxy`)
			o := w.run(script, slices.Concat(flags, allowing(forge.address, plain.address, local.address))...).
				done("contacted "+plain.address, "refused   "+other.address+"   # allow it with --allow-host "+other.address)
			equal(t, "the agent's words", o.Stdout, "hello\nhello\na\nfrom npm\n"+
				"Sandcastle refused refused.test:80: it is not an allowed host. The user can allow it with --allow-host refused.test\n"+
				"no tunnel\n403\n403 after 1\nno git\nnothing without the proxy\n")
			equal(t, "the visits to the other", other.visits.Load(), 0)
			equal(t, "the contacted", hostsOf(o.Hosts, false), plain.address+" "+local.address+" "+forge.address)
			equal(t, "the refused", hostsOf(o.Hosts, true), "refused.test:80 refused.test:443 "+other.address)
			w.expect("grep -c '\"address\":\""+other.address+"\"' .git/sandcastle/events/"+o.RunID+".jsonl", "3")
			w.expectNothingRunning()
		})
	}
}

func TestTheProxyServesPodman(t *testing.T) {
	w := newWorld(t).withPodman("SANDCASTLE_TEST_PODMAN_ENV")
	forge, other := w.forge(), greeter(t, proxied)
	o := w.run("git -c http.sslVerify=false clone -q "+forge.URL+"/repo.git /tmp/r; cat /tmp/r/a.txt; ! git ls-remote "+other.URL, allowing(forge.address)...).done()
	equal(t, "the agent's words", o.Stdout, "a\n")
	equal(t, "the refused", hostsOf(o.Hosts, true), other.address)
}

// byDefault runs a script with no network mode of the test's choosing.
func (w *world) byDefault(script string, flags ...string) *outcome {
	w.t.Helper()
	return w.sandcastle(append([]string{"run", "--json", "--prompt", "p", "--agent", "command", "--agent-opt", "run=" + prelude + script}, flags...)...)
}

func TestNativeKeepsOffTheHostByDefaultAndSaysHowToChangeThat(t *testing.T) {
	w := newWorld(t)
	far, local := greeter(t, proxied), greeter(t, "127.0.0.1")
	script := "curl -s " + far.URL + "; curl -s " + local.URL + " || echo closed"
	o := w.byDefault(script).done()
	contains(t, o.Stdout, "is loopback", "closed")
	equal(t, "the visits", far.visits.Load()+local.visits.Load(), 0)
	equal(t, "with the advised flags", w.byDefault(script, strings.Fields(o.Hosts[0].AllowWith)...).done().Stdout, "hello\nclosed\n")
	contains(t, w.byDefault(script, "--allow-host", local.address).done().Stdout, "not an allowed host", "hello")
}

func TestASandboxsOwnServersNeedNoLeave(t *testing.T) {
	w := newWorld(t)
	o := w.byDefault("url=$(/model -background); curl -s $url; curl -s http://localhost:${url##*:}",
		"--sandbox-opt", `mounts=[{"host": "`+scriptedModel(t)+`", "sandbox": "/model", "readonly": true}]`).done()
	equal(t, "the agent's words", o.Stdout, strings.Repeat("404 page not found\n", 2))
	equal(t, "the decisions", len(o.Hosts), 0)
}

func TestTheHostsProxyIsUsedAndItsPasswordStaysOut(t *testing.T) {
	w := newWorld(t)
	theirs := serve(t, proxied, (*httptest.Server).Start, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, r.RequestURI, r.Header.Get("Proxy-Authorization"))
	}))
	w.env = append(w.env, "HTTP_PROXY=http://me:sesame@"+theirs.address)
	w.write(".sandcastle/.env", "HTTP_PROXY=\n")
	o := w.run("curl -s http://allowed.test/x; env | grep -c sesame || true", append(allowing("allowed.test:80"), "--trust")...).done()
	equal(t, "the agent's words", o.Stdout, "http://allowed.test/x Basic bWU6c2VzYW1l\n0\n")
}

func TestAConfigsNetworkCoversHooksAndChecks(t *testing.T) {
	w := newWorld(t)
	listed, added := greeter(t, proxied), greeter(t, proxied)
	w.configure(fmt.Sprintf("network.allow = ['npm', %q]\nhooks.sandbox.on_sandbox_ready = [{command = 'curl -fs %s'}]", listed.address, listed.URL))
	w.byDefault("true").refused("let the sandbox reach " + listed.address)
	w.sandcastle("trust").done()
	w.byDefault("C f", "--check", "curl -fs "+added.URL, "--allow-host", added.address).merged(1)
	o := w.byDefault("C f", "--check", "curl -fs "+added.URL).unmerged(core.MergeCheckFailed)
	equal(t, "the refused", hostsOf(o.Hosts, true), added.address)
	w.run("true").failed("curl -fs")
}

func TestAConfigNeedsTrustToWidenTheNetwork(t *testing.T) {
	w := newWorld(t)
	for setting, power := range map[string]string{
		"mode = 'open'": "the host's network", "key_broker = false": "read the agents' keys",
		"allow = ['10.0.0.0/8']": "10.0.0.0/8", "allow = ['wiki.test:80']": "wiki.test:80",
		"allow = ['github', '*.a.test']": "", "mode = 'none'\nallow = ['localhost:80']": "",
	} {
		w.write(".sandcastle/config.toml", "[network]\n"+setting)
		if o := w.byDefault("true"); power == "" {
			o.done()
		} else {
			o.refused(power)
		}
	}
	w.write(".sandcastle/config.toml", "network.mode = 'none'")
	w.byDefault("true", "--allow-host", "a.test").refused("add --network-mode allow")
	w.byDefault("true", "--allow-host", "https://a.test").refused("no scheme")
}

func TestADetachedSandboxKeepsItsPolicy(t *testing.T) {
	w := newWorld(t)
	far, local, other := greeter(t, proxied), greeter(t, "127.0.0.1"), greeter(t, proxied)
	made := w.detach(allowing(far.address, local.address)...)
	equal(t, "the allowed", w.inside(made.ID, "curl -s "+far.URL+" "+local.URL), "hello\nhello\n")
	w.sandcastle("sandbox", "exec", made.ID, "curl", "-fs", other.URL).exited(22, "refused "+other.address)
	w.sandcastle("sandbox", "exec", w.detach().ID, "curl", "-fs", far.URL).exited(22)
}

func TestAPipelineAMergeAndATerminalHaveThePolicyToo(t *testing.T) {
	w := newWorld(t)
	allowed, other := greeter(t, proxied), greeter(t, proxied)
	both := "curl -fs " + allowed.URL + "; ! curl -fs " + other.URL
	w.script(fmt.Sprintf(`network = {"mode": "allow", "allow": [%q]}
print([(host.address, host.refused) for host in run(prompt=%[2]q, network=network).hosts])
box = create_sandbox(branch="x", network=network)
print(box.exec(%[2]q).stdout.strip(), box.run(prompt="C f").hosts)
run(prompt="curl -s http://a.test")`, allowed.address, both))
	w.pipeline().done("  contacted "+allowed.address+"\n  refused   "+other.address+"   # allow it with --allow-host "+other.address+
		"\n  refused   a.test:80   # allow it with --network-mode allow --allow-host a.test").printed(fmt.Sprintf("[(%q, False), (%q, True)]", allowed.address, other.address), "hello []")
	contains(t, w.sandcastle(append([]string{"merge", "x", "--check", both}, allowing(allowed.address)...)...).done().stdout, "refused   "+other.address)
	w.interactive(both, allowing(allowed.address)...).exits(0).shows("hello", "--allow-host "+other.address)
	equal(t, "the visits to the other", other.visits.Load(), 0)
}

func TestInitAllowsTheProjectsRegistries(t *testing.T) {
	w := newWorld(t)
	w.write("go.mod", "module example.com/app\n")
	w.write("package.json", "{}")
	w.initWith("true").done()
	contains(t, w.read(".sandcastle/config.toml"), "[network]\nmode = \"allow\"\nallow = [\"go\", \"npm\"]\n")
}

func TestInitSaysHowToUseAMirror(t *testing.T) {
	w := newWorld(t)
	w.write("go.mod", "module example.com/app\n")
	w.write("package.json", "{}")
	w.write(".npmrc", "fund=false\nregistry = http://localhost:4873/\n")
	w.write("requirements.txt", "")
	w.write("../.config/pip/pip.conf", "[global]\nindex-url = https://me:sesame@pypi.test/simple\n")
	w.env = append(w.env, "GOPROXY=https://go.test/mirror,direct")
	o := w.initWith("true").done(
		`add "go.test:443" to allow in .sandcastle/config.toml, and set GOPROXY = "https://go.test/mirror" under [env]`,
		`add "localhost:4873" to allow in .sandcastle/config.toml`+"\n",
		`add "pypi.test:443" to allow in .sandcastle/config.toml, and set PIP_INDEX_URL in .sandcastle/.env`)
	lacks(t, o.stdout+o.stderr, "sesame")
}

// The tests' cluster enforces no NetworkPolicy, so the pod takes its own interface down.
func TestTheProxyServesAPod(t *testing.T) {
	w := newWorld(t).withKubernetes()
	forge, other := w.forge(), greeter(t, proxied)
	script := "git -c http.sslVerify=false clone -q " + forge.URL + "/repo.git /tmp/r; cat /tmp/r/a.txt; ! git ls-remote " + other.URL
	o := w.initWith(script, "--sandbox", "kubernetes", "--image-name", w.cluster.Image).done()
	contains(t, o.stdout, "`kubectl apply -f .sandcastle/networkpolicy.yaml`")
	shipped, err := os.ReadFile("../plugins/kubernetes/networkpolicy.yaml")
	must(t, err)
	equal(t, "the policy", w.read(".sandcastle/networkpolicy.yaml"), string(shipped))
	w.cluster.Create(string(shipped))

	w.cluster.Admin("label", "--overwrite", "namespace", w.cluster.Name, "pod-security.kubernetes.io/enforce=privileged")
	const down = `socket(S, 2, 2, 0); $request = pack("a16 x24", "eth0"); ioctl(S, 0x8914, $request) or die $!` // SIOCSIFFLAGS
	w.write("../pod.yaml", fmt.Sprintf(`{kind: Pod, spec: {initContainers: [{name: down, image: %q, command: [perl, -e, %q],
  securityContext: {runAsUser: 0, runAsNonRoot: false, capabilities: {add: [NET_ADMIN]}}}]}}`, w.cluster.Image, down))
	o = w.sandcastle("run", "--json", "--prompt", "p", "--trust", "--sandbox-opt", "pod_template="+w.path("../pod.yaml"), "--allow-host", forge.address).done()
	equal(t, "the agent's words", o.Stdout, "a\n")
	equal(t, "the refused", hostsOf(o.Hosts, true), other.address)
	equal(t, "the visits to the other", other.visits.Load(), 0)
}

func TestAResultListsSoManyHosts(t *testing.T) {
	w := newWorld(t)
	allowed := greeter(t, proxied)
	o := w.run("curl -s 'http://h[1-510].test' "+allowed.URL+" "+allowed.URL+" >/dev/null", allowing(allowed.address)...).done("and 492 more")
	equal(t, "the hosts", len(o.Hosts), 501)
	last, _ := json.Marshal(o.Hosts[500])
	equal(t, "the last", string(last), `{"address":"`+allowed.address+`","refused":false,"count":2}`)
}

func TestAPipelineTakesTheFlagsThatItAdvises(t *testing.T) {
	w := newWorld(t)
	listed, added := greeter(t, proxied), greeter(t, proxied)
	w.script(fmt.Sprintf(`both = "curl -fs %s %s || true"
print(run(prompt=both, network={"mode": "allow", "allow": [%q]}).stdout.count("hello"))
print(create_sandbox(branch="x", network={"mode": "none"}).run(prompt=both).stdout.count("hello"))`, listed.URL, added.URL, listed.address))
	w.pipeline("--allow-host", added.address).done().printed("2", "0")
	w.pipeline(allowing(added.address)...).done().printed("2", "1")
	w.pipeline("--network-mode", "none").done().printed("0", "0")
}

// A pipeline's sandbox that could not be made has no summary, so the error must say it all.
func TestAFailedHookSaysWhatTheNetworkHadToDoWithIt(t *testing.T) {
	w := newWorld(t)
	down, other, local := greeter(t, proxied), greeter(t, proxied), greeter(t, "127.0.0.1")
	down.Close()
	options := core.SandboxOptions{Dir: w.repo, Branch: "x", AllowHosts: []string{down.address}}
	options.Hooks.Sandbox.OnSandboxReady = []core.Hook{{Command: strings.Join([]string{"curl -fs", down.URL, down.URL, other.URL, local.URL}, " ")}}
	_, err := core.CreateSandbox(t.Context(), options)
	contains(t, fmt.Sprint(err), "allow it with --allow-host "+other.address, "--allow-host localhost:"+strings.TrimPrefix(local.address, "127.0.0.1:"))
	equal(t, "the words on the server that is down", strings.Count(fmt.Sprint(err), "could not reach "+down.address), 1)
}
