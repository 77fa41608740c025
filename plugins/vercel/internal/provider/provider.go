// Package provider holds what sets Vercel Sandbox apart from other hosted services.
package provider

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/vercel"
)

const defaultEndpoint = "https://vercel.com/api"

// Vercel is the service.
var Vercel = cloud.Kind[vercel.Options]{
	Name:     "vercel",
	Summary:  "a Vercel Sandbox, with the work synced in and out",
	Title:    "Vercel",
	Denies:   true,
	HostEnv:  []string{"VERCEL_TOKEN", "VERCEL_OIDC_TOKEN", "VERCEL_TEAM_ID", "VERCEL_ORG_ID", "VERCEL_PROJECT_ID"},
	Limit:    "Vercel allows 45 minutes on the Hobby plan, and 24 hours on others",
	Validate: validate,
	Open:     open,
}

func open(config sdk.Config[vercel.Options]) (cloud.Service, error) {
	env, options := config.HostEnv, config.Options
	token := strings.TrimSpace(env["VERCEL_TOKEN"])
	cure := "check VERCEL_TOKEN, and that it may use this team and project"
	var claimed claims
	if token == "" {
		token = strings.TrimSpace(env["VERCEL_OIDC_TOKEN"])
		cure = "VERCEL_OIDC_TOKEN lasts 12 hours: renew it with `vercel env pull`, or set VERCEL_TOKEN"
		claimed = claimsOf(token)
	}
	team := cmp.Or(options.Team, claimed.Team, env["VERCEL_TEAM_ID"], env["VERCEL_ORG_ID"])
	project := cmp.Or(options.Project, claimed.Project, env["VERCEL_PROJECT_ID"])
	switch {
	case token == "":
		return nil, sdk.Failf(sdk.FailureLogin, "Vercel needs a token: set VERCEL_TOKEN with VERCEL_TEAM_ID and VERCEL_PROJECT_ID, or VERCEL_OIDC_TOKEN")
	case team == "" || project == "":
		return nil, sdk.Failf(sdk.FailureLogin, "Vercel needs a team and a project: set VERCEL_TEAM_ID and VERCEL_PROJECT_ID, or the options team and project")
	}
	return &service{options: options, project: project, api: &cloud.API{
		Title: "Vercel", Base: cmp.Or(options.Endpoint, defaultEndpoint), Secrets: []string{token}, LoginCure: cure,
		Header: http.Header{"Authorization": {"Bearer " + token}}, Query: url.Values{"teamId": {team}},
	}}, nil
}

// claims are what an OIDC token says that it is for. Vercel checks them.
type claims struct {
	Team    string `json:"owner_id"`
	Project string `json:"project_id"`
}

func claimsOf(token string) (c claims) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
		_ = json.Unmarshal(payload, &c) // Without them, the variables are asked for.
	}
	return c
}
