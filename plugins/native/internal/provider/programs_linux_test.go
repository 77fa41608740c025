package provider

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func script(body string) string { return "#!/bin/sh\n" + body + "\n" }

func TestProgramsOnPathRunAndNothingBesideThemShows(t *testing.T) {
	h := newHost(t)
	home := h.home
	for path, text := range map[string]string{
		"/in-home":                                script("echo ok"),
		"/notes":                                  secret,
		"/.xinitrc":                               script(secret),
		"/lib/notes":                              secret,
		"/bin/in-bin":                             script("echo ok"),
		"/bin/token":                              secret,
		"/go/bin/by-go":                           script("echo ok"),
		"/go/src/private/main.go":                 secret,
		"/.cargo/bin/rustup":                      script(`cat "$RUSTUP_HOME/toolchains/stable/says"`),
		"/.cargo/credentials.toml":                secret,
		"/.rustup/toolchains/stable/says":         "ok",
		"/.nvm/.npmrc":                            secret,
		"/.nvm/node/v1/etc/npmrc":                 secret,
		"/.nvm/node/v1/lib/node_modules/n/cli":    script(`cat "$(dirname "$(readlink -f "$0")")/../dep/says"`),
		"/.nvm/node/v1/lib/node_modules/dep/says": "ok",
		"/.pyenv/shims/shimmed":                   script("exec " + home + "/.pyenv/libexec/pyenv"),
		"/.pyenv/libexec/pyenv":                   script("cat " + home + "/.pyenv/versions/3/says"),
		"/.pyenv/versions/3/says":                 "ok",
		"/.local/share/keyrings/login":            secret,
		"/.local/share/single/versions/1.0":       script("echo ok"),
		"/.local/share/single/login":              secret,
		"/.local/share/many/versions/1/many":      script(`cat "$(dirname "$(readlink -f "$0")")/says"`),
		"/.local/share/many/versions/1/says":      "ok",
		"/.local/bin/by-pipx":                     "#!" + home + "/.local/share/venv/bin/python\ncat " + home + "/.local/share/venv/lib/says",
		"/.local/share/venv/lib/says":             "ok",
		"/.local/bin/by-pip":                      script(`cat "$PYTHONUSERBASE/lib/python3/says"`),
		"/.local/lib/python3/says":                "ok",
		"/other/node_modules/p/cli":               script("echo ok"),
		"/other/.env":                             secret,
	} {
		h.write(home+path, text)
	}
	h.write(h.top+"/x/bin/in-tmp", script("echo ok"))
	h.write(h.top+"/x/notes", secret)
	h.write(h.request.Workspace+"/tools/in-worktree", script("echo ok"))
	for path, target := range map[string]string{
		"/.cargo/bin/cargo":                "rustup",
		"/.nvm/current":                    "node/v1",
		"/.nvm/node/v1/bin/by-npm":         "../lib/node_modules/n/cli",
		"/.nvm/node/v1/share":              home + "/.ssh",
		"/.local/bin/single":               "../share/single/versions/1.0",
		"/.local/bin/many":                 home + "/.local/share/many/versions/1/many",
		"/.local/bin/key":                  home + "/.ssh/id",
		"/.local/bin/keys":                 home + "/.ssh",
		"/.local/bin/loop":                 "loop",
		"/.local/share/venv/bin/python":    "/bin/sh",
		"/other/node_modules/.bin/package": "../p/cli",
	} {
		h.link(home+path, target)
	}
	h.config.HostEnv["PATH"] = strings.ReplaceAll(
		"~:~/bin:~/go/bin:~/.cargo/bin:~/.nvm/current/bin:~/.pyenv/shims:~/.local/bin/:~/other/node_modules/.bin:~/repo/tools:~/../x/bin:~/none:.::..:bin:/:/tmp", "~", home)

	b := h.create()
	for program := range strings.FieldsSeq("in-home in-bin by-go cargo by-npm shimmed single many by-pipx by-pip package in-tmp in-worktree") {
		b.prints(program, "ok")
	}
	b.refuses("touch "+home+"/go/bin/new", "echo >> "+home+"/bin/in-bin")
	b.keepsSecrets()
}

func TestProgramsUnderVarTmpRun(t *testing.T) {
	h := newHost(t)
	dir, err := os.MkdirTemp("/var/tmp", "native")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	h.write(dir+"/tool", script("echo ok"))
	h.config.HostEnv["PATH"] = dir
	h.create().prints("tool", "ok")
}

func TestLinksPlantedInTheRepositoryWidenNothing(t *testing.T) {
	h := newHost(t)
	h.write(h.home+"/private/bin/deploy", script(secret))
	h.write(h.home+"/private/lib/key", secret)
	h.write(h.repo+"/tool", script(secret))
	h.link(h.repo+"/bin", h.home+"/private/bin")
	h.link(h.repo+"/node_modules/.bin/deploy", h.home+"/private/bin/deploy")
	h.link(h.home+"/alias", h.repo)
	h.link(h.home+"/bin/linked", h.repo+"/node_modules/.bin/deploy")
	h.link(h.home+"/bin/tool", h.repo+"/tool")
	h.config.HostEnv["PATH"] = strings.ReplaceAll("~/repo/bin:~/repo/node_modules/.bin:~/alias/bin:~/bin", "~", h.home)
	h.create().keepsSecrets()
}

func TestHomeAndRepositoryInsideAnInstallationStayHidden(t *testing.T) {
	top := newHost(t).top
	h := hostAt(t, top+"/node_modules")
	h.write(top+"/node_modules/.bin/outer", script("echo ok"))
	h.write(h.home+"/bin/inner", script("echo ok"))
	h.write(top+"/prefix/bin/other", script("echo ok"))
	h.config.Repository = top + "/prefix/lib/repo"
	h.write(h.config.Repository+"/.sandcastle/.env", secret)
	h.config.HostEnv["PATH"] = top + "/node_modules/.bin:" + top + "/prefix/bin:" + h.home + "/bin"
	b := h.create()
	b.prints("outer; inner; other; ls -A "+h.home+"; ls "+top+"/prefix/lib", "ok\nok\nok\nbin\nrepo")
	b.keepsSecrets()
}

func TestThisMachinesOwnToolsRun(t *testing.T) {
	h := newHost(t)
	for _, name := range New().HostEnv {
		h.config.HostEnv[name] = os.Getenv(name)
	}
	b := h.create()
	for _, line := range []string{"git --version", "go version", "node --version", "npm --version", "python3 --version", "rustc --version"} {
		outside := exec.Command("sh", "-c", line)
		outside.Dir = h.request.Workspace
		if want, err := outside.Output(); err == nil {
			b.prints(line, strings.TrimSpace(string(want)))
		}
	}
}
