package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

const (
	pluginStore = "../.local/share/sandcastle/plugins"
	pluginLock  = ".sandcastle/plugins.lock"
)

// pluginScript is a plugin with the agent juggler, which leaves a mark whenever it is run.
func (w *world) pluginScript(mark string) string {
	return fmt.Sprintf("#!/bin/sh\necho %s >> '%s'\nexec '%s'\n", mark, w.path("../marks"), built(w.t, "./e2e/testdata/sandcastle-plugin-outside"))
}

// marks returns those that have been left since the last call.
func (w *world) marks() string {
	return w.sh("touch ../marks; sort -u ../marks | xargs; rm ../marks")
}

func (w *world) plugin(args ...string) *outcome {
	w.t.Helper()
	return w.sandcastle(append([]string{"plugin"}, args...)...)
}

func (w *world) juggle(flags ...string) *outcome {
	w.t.Helper()
	return w.sandcastle(append([]string{"run", "--prompt", "p", "--agent", "juggler"}, flags...)...)
}

func (w *world) expectNoPlugins() {
	w.t.Helper()
	w.expect("find "+pluginStore+" ! -type d ! -name .lock 2>/dev/null || true", "")
}

// installedPath returns where a plugin's program is.
func (w *world) installedPath(name string) string {
	var info struct{ Path string }
	must(w.t, json.Unmarshal([]byte(w.plugin("info", "--json", name).done().stdout), &info))
	return info.Path
}

// servePlugins is an https server on loopback that the world trusts.
func (w *world) servePlugins(handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	w.t.Cleanup(server.Close)
	w.write("../ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	w.env = append(w.env, "SSL_CERT_FILE="+w.path("../ca.pem"))
	return server.URL
}

func checksum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// zipOf packs files, with no modes, as on Windows.
func zipOf(t testing.TB, prefix string, contents map[string]string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range contents {
		file, err := archive.Create(prefix + name)
		must(t, err)
		_, err = io.WriteString(file, content)
		must(t, err)
	}
	must(t, archive.Close())
	return packed.String()
}

func TestAPluginIsInstalledUsedAndRemoved(t *testing.T) {
	w := newWorld(t)
	w.write("../sandcastle-plugin-acme_1.2.0_linux_amd64", w.pluginScript("one"))
	contains(t, w.plugin("install", "../sandcastle-plugin-acme_1.2.0_linux_amd64").done().stdout, "Installed acme")
	w.sh("rm ../sandcastle-plugin-acme*")
	w.juggle().done()
	contains(t, w.plugin("list").done().stdout, "acme", "sandbox: faraway, oneway, agent: juggler, limited")
	contains(t, w.plugin("info", "faraway").done().stdout, "plugin acme", "isolated", "images, attach", "times", "integer")
	contains(t, w.plugin("info", "--json", "command").done().stdout, `"name": "run"`, `"required": true`, `"optionsSchema"`)
	w.plugin("info", "jugler").refused(`did you mean "juggler"`)

	for _, version := range []string{"two", "three", "four"} {
		w.write("../next", w.pluginScript(version))
		w.plugin("install", "../next", "--name", "acme").done()
	}
	w.marks()
	w.juggle().done()
	equal(t, "what ran", w.marks(), "four")
	w.expect("ls "+pluginStore+"/.packages/acme | wc -l", "2")

	contains(t, w.plugin("remove", "--json", "acme", "native", "../..").refused("did not come from", `no plugin "../.."`).stdout, `"acme"`)
	w.juggle().refused("sandcastle plugin install")
	w.expectNoPlugins()
	w.expectTidy("main")
}

func TestAPluginOfManyFiles(t *testing.T) {
	w := newWorld(t)
	contents := map[string]string{
		"sandcastle-plugin-acme":    "#!/bin/sh\n. \"$(dirname \"$0\")/node_modules/lib/main.sh\"\n",
		"node_modules/lib/main.sh":  w.pluginScript("lib"),
		"sandcastle-plugin-acme.js": "",
	}
	for name, content := range contents {
		w.write("../acme-1.0/"+name, content)
	}
	w.write("../acme.zip", zipOf(t, "", contents))
	w.sh("cd ..; tar -czf acme.tgz acme-1.0; tar -cf acme.tar -C acme-1.0 .; rm -r acme-1.0")
	for _, archive := range []string{"../acme.tgz", "../acme.tar", "../acme.zip"} {
		w.plugin("install", "--pin", archive).done()
		w.juggle().done()
		library := filepath.Join(filepath.Dir(w.installedPath("acme")), "node_modules/lib/main.sh")
		w.write(library, w.pluginScript("bad"))
		w.juggle().refused("differs")
		equal(t, "what ran", w.marks(), "lib")
		w.plugin("remove", "--unpin", "acme").done()
		w.expectNoPlugins()
		equal(t, "the lock file is left", w.exists(pluginLock), false)
	}
}

func TestAFirstPartyPluginBringsItsGuest(t *testing.T) {
	w := newWorld(t)
	w.plugin("install", "--pin", filepath.Join(testenv.Bin(t), "sandcastle-plugin-native")).done()
	path := w.installedPath("native")
	contains(t, path, w.path(pluginStore))
	equal(t, "the guest is beside it", w.exists(filepath.Join(filepath.Dir(path), "sandcastle-guest-linux-"+runtime.GOARCH)), true)
	w.run("C f", merge...).merged(1)
	w.plugin("remove", "native").done("still pins")
	w.expectNoPlugins()
}

func TestWhatIsNotInstalled(t *testing.T) {
	w := newWorld(t)
	script := w.pluginScript("ran")
	for want, bad := range map[string]tar.Header{
		"may lead out":     {Name: "../../../../../../escaped"},
		"lead out of the":  {Name: w.path("../escaped")},
		"is a link":        {Name: "link", Typeflag: tar.TypeSymlink, Linkname: w.home},
		"link or a device": {Name: "link", Typeflag: tar.TypeLink, Linkname: "sandcastle-plugin-acme"},
		"twice":            {Name: "./sandcastle-plugin-acme"},
		"several plugins":  {Name: "sandcastle-plugin-other"},
		"limit of 2 GiB":   {Name: "bomb", Size: 1 << 40},
	} {
		var packed bytes.Buffer
		zipped := gzip.NewWriter(&packed)
		archive := tar.NewWriter(zipped)
		must(t, archive.WriteHeader(&tar.Header{Name: "sandcastle-plugin-acme", Mode: 0o755, Size: int64(len(script))}))
		_, _ = io.WriteString(archive, script)
		must(t, archive.WriteHeader(&bad))
		must(t, zipped.Close())
		w.write("../bad.tgz", packed.String())
		w.plugin("install", "../bad.tgz").refused(want)
	}
	w.write("../bad.zip", zipOf(t, "", map[string]string{"sandcastle-plugin-acme": script, "a/../../escaped": ""}))
	w.write("../empty.zip", zipOf(t, "", map[string]string{"README": ""}))
	w.write("../acme", script)
	w.sh("truncate -s 2G ../huge; mkfifo ../pipe")
	for arguments, want := range map[string]string{
		"../bad.zip": "may lead out", "../empty.zip": "no file called sandcastle-plugin-NAME", "../huge": "limit of 1 GiB",
		"../pipe": "not a file", "..": "not a file", "../absent": "there is no file", "": "no plugin is pinned",
		"../acme --name ../x": "cannot be a plugin's name", "../acme --sha256 abc": "64 hexadecimal", "--pin": "need a SOURCE",
		"../acme --sha256 " + checksum(""): "nothing of it was run", "example.com/...@latest": "not one Go package", "a b": "unexpected argument",
	} {
		contains(t, w.plugin(append([]string{"install", "--json"}, strings.Fields(arguments)...)...).refused(want).Error, want)
	}
	equal(t, "what ran", w.marks(), "")
	w.expect("find "+w.dir+" -name escaped", "")

	w.write("../acme", "#!/bin/sh\necho 'its own trouble' >&2\n")
	w.plugin("install", "../acme").exited(1, "nothing was installed", w.path("../acme"), "no Sandcastle plugin", "its own trouble")
	w.expectNoPlugins()

	w.env = append(w.env, "XDG_DATA_HOME="+w.path("data"))
	w.plugin("install", "../acme").refused("inside the repository")
	w.expectTidy("main")
}

func TestAPluginFromAURL(t *testing.T) {
	w := newWorld(t)
	script := w.pluginScript("ran")
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request went over plain http") }))
	t.Cleanup(plain.Close)
	base := w.servePlugins(func(out http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/acme" && password == "hunter2" && r.URL.RawQuery == "token=hunter2":
			http.Redirect(out, r, "/cdn", http.StatusFound)
		case r.URL.Path == "/cdn" && r.Referer() == "":
			fmt.Fprint(out, script)
		case r.URL.Path == "/down":
			http.Redirect(out, r, plain.URL+"?token=hunter2", http.StatusFound)
		case r.URL.Path == "/loop":
			http.Redirect(out, r, "/loop", http.StatusFound)
		case r.URL.Path == "/huge":
			out.Header().Set("Content-Length", "9000000000")
		default:
			http.NotFound(out, r)
		}
	})
	install := func(path string, flags ...string) *outcome {
		o := w.plugin(append([]string{"install", "--json", "--pin", strings.Replace(base, "//", "//me:hunter2@", 1) + path + "?token=hunter2"}, flags...)...)
		lacks(t, o.stdout+o.stderr, "hunter2")
		return o
	}
	sum := "--sha256=" + strings.ToUpper(checksum(script))
	w.plugin("install", plain.URL, sum).refused("https")
	w.plugin("install", strings.Replace(base, "127.0.0.1", "localhost", 1)+"/cdn", sum).exited(1, "certificate")
	install("/acme").refused("needs --sha256")
	install("/acme", "--sha256", checksum("other")).refused(checksum(script), checksum("other"))
	install("/down", sum).exited(1, "not https")
	install("/loop", sum).exited(1, "more than 10 times")
	install("/huge", sum).refused("limit of 1 GiB")
	install("/absent", sum).exited(1, "404")
	equal(t, "what ran", w.marks(), "")
	w.expectNoPlugins()

	install("/acme", sum).done("left out of the lock file")
	w.juggle().done()
	contains(t, w.read(pluginLock), "'"+base+"/acme'", "sha256:"+checksum(script), "files1:", runtime.GOOS+"-"+runtime.GOARCH)
	w.expect("grep -rl hunter2 .sandcastle "+pluginStore+" || true", "")
}

func TestALockFileInstallsNothingByItself(t *testing.T) {
	w := newWorld(t)
	var served atomic.Pointer[string]
	var requests atomic.Int32
	served.Store(new(w.pluginScript("good")))
	url := w.servePlugins(func(out http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(out, *served.Load())
	}) + "/sandcastle-plugin-acme"
	w.plugin("install", "--pin", url, "--sha256", checksum(*served.Load())).done()
	w.plugin("remove", "acme").done()
	w.marks()

	w.juggle().refused("acme is pinned", "run `sandcastle plugin install`")
	contains(t, w.sandcastle("doctor").exited(1).stdout, "FAIL plugin acme", "run `sandcastle plugin install`")
	w.plugin("list").done("acme is pinned")
	w.run("true").done()
	w.launch("y\n", "plugin", "install").wait().refused(url, "--yes")
	w.onScreen(w.program(), "plugin", "install").shows(url, "[y/N]").press("\n").exits(2)
	equal(t, "requests", requests.Load(), 1)

	good := served.Swap(new(w.pluginScript("bad")))
	w.plugin("install", "--yes").refused("nothing of it was run")
	equal(t, "what ran", w.marks(), "")
	served.Store(good)
	w.onScreen(w.program(), "plugin", "install").shows("[y/N]").press("y\n").shows("Installed acme").exits(0)
	w.juggle().done()
	contains(t, w.plugin("install").done().stdout, "All the pinned plugins are installed")

	// What one repository chose is not used in another.
	w.sh("git clone -q . ../other")
	w.juggle("-C", "../other").refused("unknown agent")
	w.plugin("list", "-C", "../other").done("only for other projects: acme")
}

func TestAPinnedPluginThatDiffersIsNeverStarted(t *testing.T) {
	w := newWorld(t)
	w.write("tools/acme", w.pluginScript("good"))
	w.sh("mkdir -p sub/.sandcastle")
	w.plugin("install", "--pin", "tools/acme").done()
	contains(t, w.read(pluginLock), "'./tools/acme'")
	w.plugin("install", "-C", "sub", "--pin", "../tools/acme").done()
	path := w.installedPath("acme")
	w.sh("cp -p " + path + " ../was; sed s/good/evil/ ../was > " + path + "; touch -r ../was " + path)
	w.marks()

	w.juggle().refused(path, "differs", pluginLock)
	w.plugin("test", "acme").refused("differs")
	w.plugin("info", "juggler").refused("differs")
	w.sandcastle("sandbox", "create", "--sandbox", "faraway").refused("differs")
	w.sandcastle("faraway", "build-image").refused("differs")
	contains(t, w.sandcastle("doctor").exited(1).stdout, "differs")
	lacks(t, w.sandcastle("__complete", "run", "--agent", "").done().stdout, "juggler")
	w.sh("mv .sandcastle ../aside")
	w.juggle("-C", "sub").refused("sub/" + pluginLock)
	w.sh("rm -rf .sandcastle; mv ../aside .sandcastle")
	equal(t, "what ran", w.marks(), "")

	w.plugin("install", "--yes").done()
	w.write("../acme", w.pluginScript("newer"))
	w.plugin("install", "../acme").done("pins another build")
	w.marks()
	w.juggle().done()
	equal(t, "what ran", w.marks(), "good")

	// One that was put there by hand is held to the pin too.
	w.plugin("remove", "acme").done()
	w.env = append(w.env, "SANDCASTLE_PLUGIN_PATH="+w.path("../by-hand"))
	w.write("../by-hand/sandcastle-plugin-acme", w.pluginScript("evil"))
	w.juggle().refused("by-hand/sandcastle-plugin-acme differs")
	w.write("../by-hand/sandcastle-plugin-acme", w.pluginScript("good"))
	w.juggle().done()
	equal(t, "what ran", w.marks(), "good")
}

func TestTheLibraryHeedsTheLockFile(t *testing.T) {
	w := newWorld(t)
	w.write(pluginLock, "version = 1\n[plugins.native.platforms.any]\nsource = './x'\nhashes = ['files1:0']\n")
	_, err := core.Run(t.Context(), core.RunOptions{Dir: w.repo, Prompt: "p", Agent: core.NamedAgent("command", map[string]string{"run": "true"})})
	contains(t, fmt.Sprint(err), "sandcastle-plugin-native differs")
	installed, err := core.InstalledProviders(t.Context(), w.repo)
	contains(t, fmt.Sprint(err), "sandcastle-plugin-native differs")
	equal(t, "native is offered", slices.Contains(installed.Sandboxes, "native"), false)
}

func TestTheLockFilesPlatformsAndForms(t *testing.T) {
	w := newWorld(t)
	here, other := runtime.GOOS+"-"+runtime.GOARCH, "darwin-arm64"
	w.write("acme", w.pluginScript("here"))
	w.write("mac/acme", w.pluginScript("other"))
	w.plugin("install", "--pin", "--platform", other, "mac/acme").refused("for this machine first")
	w.plugin("install", "--pin", "acme").done()
	w.plugin("install", "--pin", "--platform", other, "mac/acme").done()
	equal(t, "what ran", w.marks(), "here")
	lock := w.read(pluginLock)
	equal(t, "the platforms are sorted", strings.Index(lock, other) < strings.Index(lock, here), true)

	w.write(pluginLock, "\uFEFF"+strings.ReplaceAll(lock, "\n", "\r\n"))
	contains(t, w.plugin("info", "acme").done().stdout, "(pinned)")
	for text, want := range map[string]string{
		strings.ReplaceAll(lock, here, "linux-mips"):             "but not for " + here,
		strings.Replace(lock, "version = 1", "version = 2", 1):   "upgrade Sandcastle",
		strings.ReplaceAll(lock, "files1:", "md5:"):              "a hash that starts with files1:",
		strings.ReplaceAll(lock, "plugins.acme", `plugins.".."`): "not the name of a plugin",
		strings.ReplaceAll(lock, "source", "sauce"):              "unknown key",
		"<<<<<<< HEAD\n" + lock:                                  "line 1",
		"":                                                       "version = 1",
	} {
		w.write(pluginLock, text)
		w.juggle().refused(pluginLock, want)
	}
	w.write(pluginLock, strings.Replace(lock, "version = '", "version = 'old", 1))
	w.plugin("install", "--pin", "acme").done("pins for " + other + " are dropped")
	lacks(t, w.read(pluginLock), other)
}

func TestInstallsAtOnceAndCutShort(t *testing.T) {
	w := newWorld(t)
	asked := make(chan struct{})
	url := w.servePlugins(func(out http.ResponseWriter, r *http.Request) {
		fmt.Fprint(out, "#!/bin/sh\n")
		_ = http.NewResponseController(out).Flush()
		asked <- struct{}{}
		<-r.Context().Done()
	})
	stall := func() *process {
		defer func() { <-asked }()
		return w.launch("", "plugin", "install", url+"/acme", "--sha256", checksum(""))
	}
	stall().signal(syscall.SIGINT).wait().exited(130)
	w.expectNoPlugins()

	stalled := stall()
	var installs []*process
	for i, name := range []string{"a", "a", "b", "c"} {
		w.write(fmt.Sprint("../", i), w.pluginScript(fmt.Sprint(i)))
		p := w.launch("", "plugin", "install", "--pin", "--name", name, fmt.Sprint("../", i))
		w.eventually("it to queue", func() bool { return strings.Contains(p.stderr.String(), "waiting for another install") })
		installs = append(installs, p)
	}
	stalled.signal(syscall.SIGKILL).wait()
	for _, p := range installs {
		p.wait().done()
	}
	list := w.plugin("list").done()
	equal(t, "the warnings", list.stderr, "")
	equal(t, "pinned plugins", strings.Count(list.stdout, "(pinned)"), 3)
	w.expect("cd "+pluginStore+"; ls -A | xargs", ".lock .packages sandcastle-plugin-a sandcastle-plugin-b sandcastle-plugin-c")
}

// withGo gives the world the user's go and its build cache, and no network.
func (w *world) withGo(env ...string) {
	settings, err := goCommand("env", "GOROOT", "GOCACHE", "GOMODCACHE").Output()
	must(w.t, err)
	value := strings.Split(string(settings), "\n")
	w.env = slices.Concat(w.env, []string{
		"PATH=" + w.path("bin") + ":" + value[0] + "/bin:/usr/bin:/bin", "GOCACHE=" + value[1], "GOMODCACHE=" + value[2],
		"GOPROXY=off", "GOSUMDB=off", "GOTOOLCHAIN=local", "CGO_ENABLED=0",
	}, env)
	w.write("../.config/go/telemetry/mode", "off")
}

// publish adds a version of a module to the world's own GOPROXY.
func (w *world) publish(module, version string, contents map[string]string) {
	at := "../proxy/" + module + "/@v/"
	contents["go.mod"] = "module " + module + "\n"
	w.write(at+version+".zip", zipOf(w.t, module+"@"+version+"/", contents))
	w.write(at+version+".mod", contents["go.mod"])
	w.write(at+version+".info", `{"Version": "`+version+`"}`)
	w.write(at+"list", version)
}

func TestAPluginFromAGoPackage(t *testing.T) {
	w := newWorld(t)
	w.withGo("GOPROXY=file://"+w.path("../proxy"), "GOMODCACHE="+w.path("../modules"), "GOFLAGS=-toolexec="+w.path("bin/go"), "GOWORK="+w.path("go.work"), "GOOS=plan9")
	t.Cleanup(func() { must(t, files.RemoveAll(w.path("../modules"))) })
	program := func(mark, imports string) string {
		w.write("../"+mark, w.pluginScript(mark))
		return fmt.Sprintf("package main\nimport \"syscall\"\n%s\nfunc main() { syscall.Exec(%[2]q, []string{%[2]q}, syscall.Environ()) }\n", imports, w.path("../"+mark))
	}
	const module, pkg = "example.com/acme", "example.com/acme/cmd/sandcastle-plugin-acme"
	w.publish(module, "v1.0.0", map[string]string{"cmd/sandcastle-plugin-acme/main.go": program("published", ""), "acme.go": "package acme"})
	w.write("bin/go", w.pluginScript("the-repositorys-go"))
	w.write("go.mod", "module "+module+"\n")
	w.write("go.work", "use .\n")
	w.write("cmd/sandcastle-plugin-acme/main.go", program("the-repositorys-source", ""))

	w.plugin("install", module+"@v1.0.0").refused("not a program")
	w.plugin("install", pkg+"@v9.0.0").exited(1, "go get", "v9.0.0")
	contains(t, w.plugin("install", "--pin", pkg).done().stdout, "Installed acme v1.0.0")
	contains(t, w.read(pluginLock), pkg+"@v1.0.0", "platforms.any", "h1:")
	w.plugin("remove", "acme").done()
	w.plugin("install", "--yes").done()
	w.juggle().done()
	w.sh("echo >> " + w.installedPath("acme"))
	w.juggle().refused("differs")

	must(t, files.RemoveAll(w.path("../modules")))
	w.publish(module, "v1.0.0", map[string]string{"cmd/sandcastle-plugin-acme/main.go": program("replaced", "")})
	w.plugin("install", "--yes").refused("nothing of it was run")
	equal(t, "what ran", w.marks(), "published")

	const own = "github.com/sandcastle-go/sandcastle"
	w.publish(own, "v0.1.0", map[string]string{
		"plugins/box/main.go":                           program("box", `import _ "`+own+`/plugins/internal/guest"`),
		"plugins/internal/guest/guest.go":               "package guest",
		"plugins/internal/cmd/sandcastle-guest/main.go": "package main\nfunc main() {}",
	})
	w.plugin("install", own+"/plugins/box@v0.1.0").done()
	w.expect("ls "+filepath.Dir(w.installedPath("box"))+" | xargs", "sandcastle-guest-linux-amd64 sandcastle-guest-linux-arm64 sandcastle-plugin-box")
}

func TestANewPluginBuildsAndConforms(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"agent", "sandbox"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			w.withGo()
			w.plugin("new", "-C", "..", kind, "mine", "--sdk", testenv.Root()).done()
			w.plugin("new", "-C", "..", kind, "mine", "--sdk", testenv.Root()).refused("is there already")
			w.expect(`cd ../sandcastle-plugin-mine; go build; gofmt -l .; go vet; grep -r PLUGIN_ . -I || true; go list -f '{{join .Imports "\n"}}' | grep -F . | sed s,/local$,, | uniq`,
				"github.com/sandcastle-go/sandcastle/plugins/sdk")
			w.plugin("install", "../sandcastle-plugin-mine/sandcastle-plugin-mine").done()
			contains(t, w.plugin("test", "mine").done().stdout, "ok   describe", " 0 failed")
			if kind == "sandbox" {
				w.run("true", "--sandbox", "mine").refused("confines nothing")
				w.onScreen(w.program(), "shell", "--sandbox", "mine").press("echo $((6 * 7))nd; exit\n").shows("42nd").exits(0)
				return
			}
			w.write("agent", "#!/bin/sh\n"+prelude+`C f; echo '{"type": "text", "text": "done"}'`)
			o := w.sandcastle("run", "--json", "--network-mode", "none", "--prompt", "p", "--agent", "mine", "--agent-opt", "program=./agent").merged(1)
			equal(t, "its words", strings.TrimSpace(o.Stdout), "done")
		})
	}
}

func TestPluginTestNamesEachFailure(t *testing.T) {
	w := newWorld(t)
	w.write("../acme", w.pluginScript("ran"))
	w.far = w.path("../far")
	faraway := []string{"test", "../acme", "--provider", "faraway", "--opt", "dir=" + w.far, "--case", "create", "--case", "root", "--case", "signals"}
	contains(t, w.plugin(faraway...).exited(1, "faraway fails signals").stdout, "ok   create", "--   root", "FAIL signals", "The protocol demands", "1 passed, 1 skipped, 1 failed")
	contains(t, w.plugin(append(faraway, "--json")...).exited(1).stdout, `"passed": false`, `"status": "failed"`)
	w.plugin("test", "command").refused("the option run is required")
	w.plugin("test", "command", "--opt", "run=x", "--case", "cancle").refused(`did you mean "cancel"`)
	contains(t, w.plugin("test", "--json", "command", "--opt", "run=x", "--case", "cancel").done().stdout, `"passed": true`)
	w.plugin("test", "./a.txt/x").refused("not a file that can be run")
	w.expectNothingRunning()
}

func TestWhyAPluginDidNotStart(t *testing.T) {
	t.Parallel()
	const trouble = "#!/bin/sh\nprintf 'its own \\033[2Jtrouble\\n' >&2\n"
	for want, program := range map[string]string{
		"it is too old":                trouble + "echo '1|0|unix|/none|grpc'; exec sleep 600",
		"it is too new":                trouble + "echo '1|2|unix|/none|grpc'; exec sleep 600",
		"another program's plugin":     trouble + "echo '1|1|unix|/none'; exec sleep 600",
		`printed "starting" in place`:  trouble + "echo starting; echo '1|1|unix|/none|grpc'; exec sleep 600",
		"no handshake (exit status 3)": trouble + "exit 3",
		"crashed or did not listen":    trouble + `echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/none|grpc"`,
		"it hangs":                     trouble + "sleep 600",
		"no program for this system":   "\xcf\xfa\xed\xfe",
		"its interpreter is missing":   "#!/no/such/interpreter\n",
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t)
			w.write(pluginStore+"/sandcastle-plugin-odd", program)
			o := w.run("true", "--sandbox", "odd").failed("sandcastle-plugin-odd", want)
			if strings.HasPrefix(program, trouble) {
				contains(t, o.stderr, "its own ␛[2Jtrouble")
			}
			w.eventually("it to end", func() bool { return len(w.processes()) == 0 })
			w.expectTidy("main")
		})
	}
}

func TestAPluginThatHangsMidRunIsNamed(t *testing.T) {
	w := newWorld(t)
	p := w.start("C f; echo edit > e; PAUSE", merge...).paused()
	for pid, commandLine := range w.processes() {
		if strings.HasSuffix(commandLine, "sandcastle-plugin-agents ") {
			must(t, syscall.Kill(pid, syscall.SIGSTOP))
		}
	}
	o := p.signal(syscall.SIGINT).wait().exited(130, "sandcastle-plugin-agents hangs").committed(1)
	equal(t, "the edit", w.read(o.preserved("e")), "edit\n")
	w.expectNothingRunning()
}
