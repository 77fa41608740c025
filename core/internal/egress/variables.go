package egress

import (
	"cmp"
	"fmt"
	"strings"
)

// ownLoopback keeps the servers that a sandbox starts within its reach.
const ownLoopback = "localhost,127.0.0.1,::1,0.0.0.0"

// SetProxy aims the programs that get env at the proxy on a port of their loopback.
// The proxies that env had are replaced, and their passwords with them.
func SetProxy(env map[string]string, port int) {
	address := fmt.Sprintf("http://127.0.0.1:%d", port)
	for name, value := range map[string]string{"HTTP_PROXY": address, "HTTPS_PROXY": address, "ALL_PROXY": address, "NO_PROXY": ownLoopback} {
		env[name], env[strings.ToLower(name)] = value, value
	}
	// These read none of those unasked: Node's fetch, Yarn from version 2, and the JVM.
	env["NODE_USE_ENV_PROXY"] = "1"
	env["YARN_HTTP_PROXY"], env["YARN_HTTPS_PROXY"] = address, address
	env["JAVA_TOOL_OPTIONS"] = strings.TrimSpace(fmt.Sprintf(
		"-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%[1]d -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]d -Daether.connector.http.useSystemProperties=true %s",
		port, env["JAVA_TOOL_OPTIONS"]))
}

// SpareLoopback keeps any proxy that env names from being asked for the loopback.
func SpareLoopback(env map[string]string) {
	proxy := cmp.Or(inEitherCase(env, "HTTP_PROXY"), inEitherCase(env, "HTTPS_PROXY"), inEitherCase(env, "ALL_PROXY"))
	if spared := inEitherCase(env, "NO_PROXY"); proxy != "" && spared != "*" {
		spared = strings.TrimPrefix(spared+",127.0.0.1", ",")
		env["NO_PROXY"], env["no_proxy"] = spared, spared
	}
}

func inEitherCase(env map[string]string, name string) string {
	return cmp.Or(env[strings.ToLower(name)], env[name])
}
