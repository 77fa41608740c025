package gemini

import (
	"context"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// authMethod must be named to the CLI on a terminal, and with a base URL. It is
// empty where the user has set up another, such as Vertex AI.
func authMethod(o Options, env map[string]string) string {
	switch {
	case o.Login:
		return "oauth-personal"
	case env[apiKey] != "":
		return "gemini-api-key"
	}
	return ""
}

func prepare(_ context.Context, config sdk.Config[Options], situation sdk.Situation, _ bool) (preparation sdk.Preparation, err error) {
	// With retention on, the CLI would delete an imported session for its age.
	settings := `{"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false,"sessionRetention":{"enabled":false}},` +
		`"privacy":{"usageStatisticsEnabled":false},"ide":{"hasSeenNudge":true}`
	if method := authMethod(config.Options, situation.Env); method != "" {
		settings += `,"security":{"auth":{"selectedType":"` + method + `"}}`
	}
	if config.Options.Login {
		preparation, err = login.Lend(hostFolder(config.HostEnv))
	}
	preparation.Files = append(preparation.Files, sdk.HomeFile{Path: ".gemini/settings.json", Content: []byte(settings + "}"), IfAbsent: true})
	return preparation, err
}
