// Package provider holds what sets Daytona apart from other hosted services.
package provider

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/daytona"
	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	defaultEndpoint = "https://app.daytona.io/api"
	// sdkVersion is of the SDK that this client follows, never ours: by it a sandbox
	// decides how to frame its output.
	sdkVersion = "0.230.0"
)

// Daytona is the service.
var Daytona = cloud.Kind[daytona.Options]{
	Name:     "daytona",
	Summary:  "a Daytona sandbox, with the work synced in and out",
	Title:    "Daytona",
	HostEnv:  []string{"DAYTONA_API_KEY", "DAYTONA_JWT_TOKEN", "DAYTONA_ORGANIZATION_ID", "DAYTONA_API_URL", "DAYTONA_SERVER_URL", "DAYTONA_TARGET"},
	Limit:    "a Daytona organization may limit how long its sandboxes last",
	Validate: validate,
	Open:     open,
}

func open(config sdk.Config[daytona.Options]) (cloud.Service, error) {
	env, options := config.HostEnv, config.Options
	header := http.Header{}
	key, cure := strings.TrimSpace(env["DAYTONA_API_KEY"]), "check DAYTONA_API_KEY, and that it may write and delete sandboxes"
	if key == "" {
		key, cure = strings.TrimSpace(env["DAYTONA_JWT_TOKEN"]), "renew DAYTONA_JWT_TOKEN and check DAYTONA_ORGANIZATION_ID, or set DAYTONA_API_KEY"
		organization := strings.TrimSpace(env["DAYTONA_ORGANIZATION_ID"])
		if key == "" || organization == "" {
			return nil, sdk.Failf(sdk.FailureLogin, "Daytona needs a key: set DAYTONA_API_KEY, or DAYTONA_JWT_TOKEN with DAYTONA_ORGANIZATION_ID")
		}
		header.Set("X-Daytona-Organization-ID", organization)
	}
	header.Set("Authorization", "Bearer "+key)
	header.Set("X-Daytona-SDK-Version", sdkVersion)

	endpoint := options.Endpoint
	for _, name := range []string{"DAYTONA_API_URL", "DAYTONA_SERVER_URL"} {
		if endpoint == "" && env[name] != "" {
			endpoint = env[name]
			if err := cloud.CheckEndpoint(name, endpoint); err != nil {
				return nil, err
			}
		}
	}
	options.Region = cmp.Or(options.Region, env["DAYTONA_TARGET"])
	return &service{options: options, api: &cloud.API{
		Title: "Daytona", Base: cmp.Or(endpoint, defaultEndpoint), Header: header, Secrets: []string{key}, LoginCure: cure,
	}}, nil
}
