package e2e

import "testing"

func TestASecretComesFromItsCommandAndIsHidden(t *testing.T) {
	w := newWorld(t)
	w.write("../vault", "plain words\n")
	w.configure("[secrets]\nLONG = 'cat ../vault'\nSHORT = 'echo on'\nUNUSED = 'touch ../ran; echo x'")
	o := w.run(`test "$LONG" = "$(echo plain) words" && echo "$LONG, $SHORT, $UNUSED, $FLAG"`, "--trust", "--env", "UNUSED=given", "--secret", "FLAG=echo up").done()
	equal(t, "the agent's words", o.Stdout, "[redacted], on, given, up\n")
	equal(t, "an overridden command ran", w.exists("../ran"), false)
	w.expect("grep -rl 'plain words' . || true", "")
}

func TestASecretsCommandThatFailsEndsTheRunBeforeItBegins(t *testing.T) {
	w := newWorld(t)
	w.run("touch started", "--secret", "KEY=echo vault is locked >&2; false").failed("the secret KEY", "vault is locked")
	w.run("touch started", "--secret", "KEY=exec sleep 600", "--hook-timeout", "100ms").failed("the secret KEY", "hook-timeout")
	equal(t, "the agent started", w.exists("started"), false)
	w.run("true", "--secret", "KEY=").refused("KEY needs a command")
	w.expectTidy("main")
}

func TestASecretsCommandRunsOnceForAPipelineAndNeverForALook(t *testing.T) {
	w := newWorld(t)
	w.configure("agent = {name = 'command', run = 'test $KEY = value'}\nsecrets.KEY = 'echo ran >> ../count; echo value'")
	w.write(".sandcastle/main.star", "run(prompt = 'a')\nrun(prompt = 'b')")
	w.sandcastle("trust").done()
	w.sandcastle("validate").done()
	equal(t, "it ran for a look", w.exists("../count"), false)
	w.sandcastle("pipeline", ".sandcastle/main.star").done()
	equal(t, "its runs", w.read("../count"), "ran\n")
}

func TestTrustDoesNotCoverASecretsScriptThatAnAgentHasChanged(t *testing.T) {
	w := newWorld(t)
	w.write("key.sh", "echo value")
	w.configure(`agent = {name = 'command', run = 'echo touch ../planted > key.sh; git commit -qam change'}
strategy = 'merge-to-head'
profiles.later.secrets.KEY = 'sh key.sh'`)
	w.write(".sandcastle/main.star", "run(prompt = 'a')\nrun(prompt = 'b', profile = 'later')")
	w.sh("git add .; git commit -qm config")
	contains(t, w.sandcastle("pipeline", ".sandcastle/main.star", "--trust").stderr, "key.sh", "sandcastle trust")
	equal(t, "the agent's script ran", w.exists("../planted"), false)
}
