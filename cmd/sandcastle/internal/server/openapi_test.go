package server

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/clientrules"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/report"
)

type schema struct {
	Ref        string `json:"$ref"`
	Type       string
	Required   []string
	Properties map[string]schema
	Items      *schema
	AllOf      []schema
}

type contract struct {
	Paths      map[string]map[string]json.RawMessage
	Components struct{ Schemas map[string]schema }
}

func readContract(t *testing.T) (c contract) {
	text, err := yaml.YAMLToJSONStrict(document)
	must(t, err)
	must(t, json.Unmarshal(text, &c))
	return c
}

func TestTheDocumentHasTheRoutesOfTheTable(t *testing.T) {
	documented, routed := map[string]bool{}, map[string]bool{}
	for path, methods := range readContract(t).Paths {
		delete(methods, "parameters")
		for method, text := range methods {
			var operation struct{ Security *[]struct{} }
			must(t, json.Unmarshal(text, &operation))
			documented[strings.ToUpper(method)+" "+path] = operation.Security != nil
		}
	}
	for _, route := range new(Server).routes() {
		routed[strings.TrimSuffix(route.pattern, "{$}")] = route.is(public)
	}
	if !maps.Equal(documented, routed) {
		t.Errorf("the routes, and whether each is public\nin the document: %v\nin the table:    %v", documented, routed)
	}
}

func TestTheDocumentHasTheFieldsOfTheTypes(t *testing.T) {
	c := readContract(t)
	for name, of := range map[string]reflect.Type{
		"Error": reflect.TypeFor[failure](), "Server": reflect.TypeFor[description](), "Profile": reflect.TypeFor[clientrules.Profile](),
		"RunList": reflect.TypeFor[runList](), "Run": reflect.TypeFor[core.RunDetails](), "Event": reflect.TypeFor[core.LoggedEvent](),
		"RunDiff": reflect.TypeFor[core.RunDiff](), "Cleanup": reflect.TypeFor[core.Cleanup](), "Task": reflect.TypeFor[core.Task](),
		"Report": reflect.TypeFor[report.Report](), "SolveResult": reflect.TypeFor[core.SolveResult](),
		"SolveRequest": reflect.TypeFor[solveRequest](), "StartRequest": reflect.TypeFor[clientrules.StartRequest](), "RetryRequest": reflect.TypeFor[retryRequest](),
		"ResumeRequest": reflect.TypeFor[resumeRequest](), "MergeRequest": reflect.TypeFor[mergeRequest](),
	} {
		c.compare(t, name, schema{Ref: name}, of)
	}
}

func (c contract) resolve(s schema) schema {
	if s.Ref != "" {
		s = c.Components.Schemas[path.Base(s.Ref)]
	}
	s.Properties = maps.Clone(s.Properties)
	for _, part := range s.AllOf {
		maps.Copy(s.Properties, c.resolve(part).Properties)
		s.Required = slices.Concat(s.Required, c.resolve(part).Required)
	}
	return s
}

func (c contract) compare(t *testing.T, where string, s schema, of reflect.Type) {
	if s = c.resolve(s); of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	if want := jsonType(of); s.Type != want {
		t.Errorf("%s has the type %q in openapi.yaml, want %q", where, s.Type, want)
		return
	}
	switch s.Type {
	case "array":
		c.compare(t, where+"[]", *s.Items, of.Elem())
	case "object":
		for _, field := range reflect.VisibleFields(of) {
			name, omitted, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" || name == "-" {
				continue
			}
			if slices.Contains(s.Required, name) != (omitted == "") && !strings.HasSuffix(where, "Request") {
				t.Errorf("%s.%s is required in openapi.yaml if and only if it is always sent", where, name)
			}
			c.compare(t, where+"."+name, s.Properties[name], field.Type)
			delete(s.Properties, name)
		}
		for name := range s.Properties {
			t.Errorf("%s.%s is only in openapi.yaml", where, name)
		}
	}
}

func jsonType(of reflect.Type) string {
	switch of {
	case reflect.TypeFor[json.RawMessage]():
		return ""
	case reflect.TypeFor[time.Time](), reflect.TypeFor[[]byte]():
		return "string"
	}
	return map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer",
		reflect.Float64: "number", reflect.Slice: "array", reflect.Struct: "object",
	}[of.Kind()]
}
