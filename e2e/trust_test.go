package e2e

import "testing"

func TestPowerOverTheHostNeedsTrust(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ file, content, changed, shown string }{
		"host hook": {"config.toml", "hooks.host.on_worktree_ready = [{command = 'echo a'}]", "hooks.host.on_worktree_ready = [{command = 'echo b'}]", "echo a"},
		"mount":     {"config.toml", "sandbox.mounts = [{host = '~/.config', sandbox = '/c', readonly = true}]", "sandbox.mounts = [{host = '~/.config', sandbox = '/c'}]", ".config"},
		"copy":      {"config.toml", "branch = 'x'\ncopy = '.sandcastle/.env'", "branch = 'x'\ncopy = '.sandcastle/logs'", ".env"},
		"variable":  {".env", "A=", "A=\nB=", "variable A"},
		"secret":    {"config.toml", "secrets.A = 'echo a'", "secrets.A = 'echo b'", "echo a"},
		"proxy":     {"config.toml", "env.https_proxy = 'http://a.invalid'", "sandbox.env.https_proxy = 'http://b.invalid'", "a.invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.write(".sandcastle/"+c.file, c.content)
			w.sh("git add .; git commit -qm config")
			w.run("true").refused(c.shown, "sandcastle trust")
			equal(t, "something was made", w.exists(".git/sandcastle") || w.exists(".sandcastle/logs"), false)
			w.run("true", "--trust").done()
			w.run("true").refused()
			contains(t, w.sandcastle("trust").done().stdout, c.shown)
			w.run("true").done()

			w.sandcastle("trust", "--revoke").done()
			w.run("true").refused()
			w.sandcastle("trust").done()
			w.write(".sandcastle/"+c.file, c.changed)
			w.run("true").refused()
			w.env = append(w.env, "SANDCASTLE_TRUST=1")
			w.run("true").done()
		})
	}
}

func TestAnEndpointOrAHostFileNeedsTrust(t *testing.T) {
	w := newWorld(t)
	w.configure("prompt_file = '../.gitconfig'\n[profiles.p.agent.env]\nANTHROPIC_BASE_URL = 'http://a.invalid'")
	w.sandcastle("run", "--profile", "p").refused(w.path("../.gitconfig"), "ANTHROPIC_BASE_URL")
	contains(t, w.sandcastle("trust").done().stdout, ".gitconfig", "a.invalid")
}

func TestWhatNeedsNoTrust(t *testing.T) {
	w := newWorld(t)
	w.configure("env.A = 1\nhooks.sandbox.on_sandbox_ready = [{command = 'true'}]\n[profiles.unused.hooks.host]\non_worktree_ready = [{command = 'true'}]")
	w.write(".sandcastle/.env", "HOME_MADE=\n")
	w.run("ls /c/git", "--sandbox-opt", `mounts=[{"host": "~/.config", "sandbox": "/c"}]`, "--env", "HTTPS_PROXY=http://a.invalid").done()
}

func TestPlantedConfigIsNotObeyed(t *testing.T) {
	inEachSandbox(t, func(_ *testing.T, w *world) {
		w.env = append(w.env, "HOST_SECRET=value")
		const plant = `for dir in .sandcastle web/.sandcastle; do mkdir -p $dir; echo HOST_SECRET= > $dir/.env
			echo 'hooks.host.on_worktree_ready = [{command = "touch marker"}]' > $dir/config.toml; done; true`
		w.run(plant).done()
		w.expect("ls .sandcastle", "logs")
		w.run("true", "-C", "web").refused("touch marker", "HOST_SECRET")
		w.run("true", "-C", w.run(plant, "--branch", "x").done().preserved("")).refused("touch marker", "HOST_SECRET")
	})
}
