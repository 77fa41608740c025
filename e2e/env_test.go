package e2e

import (
	"strings"
	"testing"
)

func TestEnvFileQuoting(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/.env", "A=\"x y\"\nB='p\\nq'\nC=\"p\\nq\"\nexport D=1\nE=v # note\nF = a#b\n")
	o := w.run(`printf '%s|' "$A" "$B" "$C" "$D" "$E" "$F"`).done()
	equal(t, "the values", o.Stdout, "x y|p\\nq|p\nq|1|v|a#b|")
}

func TestOnlyTheNamedVariablesReachTheAgent(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		w.write(".env", "APP=dummy\n")
		w.write(".sandcastle/.env", "T=\nM=\nA=file\nB=file\nC=file\n")
		w.env = append(w.env, "T=1", "U=2", "PASSED=3", "LANG=C.UTF-8", "TERM=vt100", "ANTHROPIC_API_KEY=dummy-key")
		o := w.run("env", "--sandbox-opt", `env={"B": "option", "C": "option"}`, "--env", "C=flag,too", "--env", "PASSED").done("M is declared")
		env := "\n" + o.Stdout
		contains(t, env, "\nT=1\n", "\nA=file\n", "\nB=option\n", "\nC=flag,too\n", "\nPASSED=3\n", "\nLANG=C.UTF-8\n", "\nTERM=vt100\n",
			"\nSANDCASTLE_RUN_ID="+o.RunID+"\n", "\nSANDCASTLE_ITERATION=1\n", "\nHOME=/home/agent\n")
		lacks(t, env, "\nAPP=", "\nU=", "\nM=", "ANTHROPIC", "DOCKER_HOST", "GIT_")
	})
}

func TestTheWorktreesEnvFileWinsButCannotAskTheHost(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "T=1", "U=2")
	w.write(".sandcastle/.env", "T=\nA=users\n")
	w.write(".sandcastle/config.toml", `hooks.host.on_worktree_ready = [{command = "mkdir .sandcastle; printf 'A=own\\nT=\\nU=\\n' > .sandcastle/.env"}]`)
	o := w.run(`echo "$A,$T,$U"`, "--branch", "x", "--trust").done("U is empty in the worktree's own")
	equal(t, "the values", o.Stdout, "own,1,\n")
}

func TestSecretsAreInNoArgumentLogOrError(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		const secret = "dummy123"
		w.write(".sandcastle/.env", "TOKEN="+secret+"\n")
		w.write(".sandcastle/config.toml", `hooks.sandbox.on_sandbox_ready = [{command = "echo hook $TOKEN"}]`)
		p := w.start(`echo "$TOKEN" > seen; printf 'said %.3s' $TOKEN; sleep 0.1; echo ${TOKEN#???}; PAUSE; echo "bad $TOKEN" >&2; exit 1`).paused()
		for _, commandLine := range w.processes() {
			lacks(t, commandLine, secret)
		}
		if w.container != "" {
			lacks(t, w.sh(w.container+" inspect "+strings.Fields(w.containers())[0]), secret)
		}
		o := p.goOn().wait().failed("bad [redacted]")
		equal(t, "what the agent had", w.read("seen"), secret+"\n")
		contains(t, o.stderr, "hook [redacted]", "said [redacted]")
		lacks(t, o.stdout+o.stderr, secret)
		w.expect("grep -rl "+secret+" .git/sandcastle .sandcastle/logs || true", "")
	})
}

func TestTheNetworkModes(t *testing.T) {
	w := newWorld(t)
	const which = "readlink /proc/self/ns/net"
	hosts := w.sh(which) + "\n"
	equal(t, "with none, the network is the host's", w.run(which).done().Stdout == hosts, false)
	o := w.sandcastle("run", "--json", "--agent", "command", "--agent-opt", "run="+which, "--prompt", "p")
	equal(t, "by default, the network is the host's", o.done().Stdout == hosts, false)
	equal(t, "the open network", w.run(which, "--network-mode", "open").done().Stdout, hosts)
}
