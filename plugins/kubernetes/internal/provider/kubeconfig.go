package provider

import (
	"cmp"
	"net"
	"os"
	"path/filepath"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Older kubeconfigs log in by it.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var clusterEnv = []string{"HOME", "PWD", "KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"}

// credentialEnv is what the usual credential programs read.
var credentialEnv = []string{
	"USER", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "BROWSER",
	"AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CA_BUNDLE",
	"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME", "AWS_WEB_IDENTITY_TOKEN_FILE",
	"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
	"GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "CLOUDSDK_ACTIVE_CONFIG_NAME", "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", "CLOUDSDK_PYTHON",
	"AZURE_CONFIG_DIR", "AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE", "AZURE_AUTHORITY_HOST",
	"AAD_LOGIN_METHOD", "AAD_SERVICE_PRINCIPAL_CLIENT_ID", "AAD_SERVICE_PRINCIPAL_CLIENT_SECRET", "DIGITALOCEAN_ACCESS_TOKEN",
}

// serviceAccountDir is where a pod finds its own login.
const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// place is where pods are made.
type place struct {
	config             *rest.Config
	context, namespace string
}

// locate chooses as kubectl would, but prefers the place where a sandbox was made:
// the user may have switched context since.
func (s settings) locate(env map[string]string, made handle) (place, error) {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: s.Kubeconfig}
	for _, path := range filepath.SplitList(cmp.Or(env["KUBECONFIG"], filepath.Join("/", env["HOME"], ".kube", "config"))) {
		rules.Precedence = append(rules.Precedence, files.Resolve(path, env["PWD"], env["HOME"]))
	}
	all, err := rules.Load()
	if err != nil {
		return place{}, sdk.Failf(sdk.FailureUnavailable, "cannot read the kubeconfig: %v", err)
	}
	namespace := cmp.Or(made.Namespace, s.Namespace)
	name := cmp.Or(s.Context, all.CurrentContext)
	if all.Contexts[made.Context] != nil {
		name = cmp.Or(s.Context, made.Context)
	}
	switch {
	case name == "" && s.Kubeconfig == "" && env["KUBERNETES_SERVICE_HOST"] != "":
		return inCluster(env, namespace)
	case name == "":
		return place{}, sdk.Failf(sdk.FailureUnavailable, "no cluster is chosen in %s: set KUBECONFIG or the option kubeconfig, and have a current context or set the option context",
			strings.Join(rules.GetLoadingPrecedence(), " or "))
	case all.Contexts[name] == nil:
		return place{}, sdk.Failf(sdk.FailureUnavailable, "the kubeconfig has no context %q: `kubectl config get-contexts` lists those that it has", name)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*all, name, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return place{}, sdk.Failf(sdk.FailureUnavailable, "cannot use the context %q: %v", name, err)
	}
	if program := config.ExecProvider; program != nil {
		program.StdinUnavailable, program.StdinUnavailableMessage = true, "a plugin has no terminal"
		program.Env = append(credentialVars(env), program.Env...)
	}
	return place{config, name, cmp.Or(namespace, all.Contexts[name].Namespace, "default")}, nil
}

func credentialVars(env map[string]string) []clientcmdapi.ExecEnvVar {
	var vars []clientcmdapi.ExecEnvVar
	for _, name := range credentialEnv {
		if value, set := env[name]; set {
			vars = append(vars, clientcmdapi.ExecEnvVar{Name: name, Value: value})
		}
	}
	return vars
}

// inCluster is rest.InClusterConfig, for variables that are not the process's own.
func inCluster(env map[string]string, namespace string) (place, error) {
	own, err := os.ReadFile(filepath.Join(serviceAccountDir, "namespace"))
	if err != nil {
		return place{}, sdk.Failf(sdk.FailureUnavailable, "there is no kubeconfig, and this pod has no service account token (%v): give it one of them", err)
	}
	return place{namespace: cmp.Or(namespace, strings.TrimSpace(string(own))), config: &rest.Config{
		Host:            "https://" + net.JoinHostPort(env["KUBERNETES_SERVICE_HOST"], cmp.Or(env["KUBERNETES_SERVICE_PORT"], "443")),
		BearerTokenFile: filepath.Join(serviceAccountDir, "token"),
		TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(serviceAccountDir, "ca.crt")},
	}}, nil
}
