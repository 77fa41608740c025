package core

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/broker"
	"github.com/sandcastle-go/sandcastle/core/internal/egress"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// access is what an agent has in a sandbox for one turn, and nobody else has.
type access struct {
	// standIns replace its keys and endpoints. An empty one leaves the variable out.
	standIns environment.Vars
	served   undoing
}

// endpoint is where an agent sends some of its requests.
type endpoint struct {
	variable string
	url      *url.URL
	target   egress.Target
	// keys are those for it that are set, and that a broker can stand in for.
	keys []*pb.Variable
}

// admit lets a request's agent reach its hosts and use its keys. Dismiss must follow,
// even if it fails.
func (s *liveSandbox) admit(ctx context.Context, r *request, log *runLog) error {
	s.access = access{standIns: environment.Vars{}}
	env, n := s.givenEnv(r), &s.network
	if foreign := slices.DeleteFunc(s.foreignKeys(r), func(name string) bool { return env[name] == "" }); len(foreign) > 0 {
		log.notice(fmt.Sprintf("kept out of the sandbox, as another agent's: %s", strings.Join(foreign, ", ")))
	}
	endpoints, err := r.endpointsIn(env)
	if err != nil {
		return err
	}
	brokers := s.guardsKeys() && s.request.sandbox.Description.GetSandbox().GetTunnels()
	for _, variable := range r.declared() {
		if brokers && variable.GetRoute() != nil {
			s.access.standIns[variable.GetName()] = ""
		}
	}
	hosts := r.agentHosts(endpoints)
	if n.gateway != nil {
		n.gateway.Grant(hosts)
		s.access.served = append(s.access.served, func() { n.gateway.Grant(nil) })
	} else if !s.forOneAgent && (n.plan.mode == NetworkAllow || n.plan.mode == NetworkNone) && len(hosts) > 0 && !slices.ContainsFunc(hosts, func(e egress.Entry) bool { return n.plan.allow.Has(e.Target) }) {
		log.warn(fmt.Sprintf("the sandbox %s was given its hosts when it was made, and none is the agent's: make it with %s %s", s.request.sandbox.Name(), n.plan.policy().Flag, hosts[0].Host))
	}
	for _, at := range endpoints {
		switch local := at.target.Local(); {
		case brokers && (len(at.keys) > 0 || local && n.gateway == nil && at.url.Scheme == "http"):
			if err := s.serveBroker(ctx, at, env); err != nil {
				return err
			}
		case local && n.gateway != nil && !n.plan.allow.Has(at.target):
			if n.forward(ctx, s.box, at.target, &s.access.served) != nil {
				log.notice(fmt.Sprintf("%s means the sandbox's own port %d, since that could not be led to the host's", at.variable, at.target.Port))
			}
		}
	}
	return nil
}

// dismiss ends the agent's access, and with it the worth of its placeholders.
func (s *liveSandbox) dismiss() {
	s.access.served.undo()
	s.access.standIns = nil
}

func (s *liveSandbox) serveBroker(ctx context.Context, at endpoint, env environment.Vars) error {
	listener, err := s.box.Listen(ctx, 0)
	if err != nil {
		return &SandboxError{Sandbox: s.record.Provider, Err: fmt.Errorf("opening a port for the key broker: %w", err)}
	}
	gateway := s.network.newGateway(egress.Policy{Allow: append(egress.List{egress.Exactly(at.target)}, s.network.plan.allow...), Flag: s.network.plan.policy().Flag}, env)
	b := broker.New(at.url, gateway)
	for _, key := range at.keys {
		s.access.standIns[key.GetName()] = b.Add(env[key.GetName()], key.GetRoute().GetPrefix(), key.GetRoute().GetHeaders())
	}
	s.access.standIns[at.variable] = b.URL(listener.Addr().String())
	s.access.served = append(s.access.served, gateway.Close, egress.Serve(listener, b))
	return nil
}

// endpointsIn lists those that the user has set, and the usual ones of the keys that are set.
func (r *request) endpointsIn(env environment.Vars) ([]endpoint, error) {
	var options map[string]json.RawMessage
	_ = json.Unmarshal(r.agent.options.JSON, &options) // The provider has accepted them.
	var all []endpoint
	for _, variable := range r.declared() {
		if !variable.GetEndpoint() || variable.GetHostOnly() {
			continue
		}
		at, address := endpoint{variable: variable.GetName()}, strings.TrimSpace(env[variable.GetName()])
		for _, key := range r.declared() {
			if route := key.GetRoute(); route.GetEndpoint() == at.variable && env[key.GetName()] != "" && string(options[route.GetUnlessOption()]) != "true" {
				at.keys, address = append(at.keys, key), cmp.Or(address, route.GetDefaultUrl())
			}
		}
		if address == "" {
			continue
		}
		if err := at.parse(address); err != nil {
			return nil, fmt.Errorf("%s=%.200q is no address for the agent's requests: %w", at.variable, environment.WithoutPassword(address), err)
		}
		all = append(all, at)
	}
	return all, nil
}

func (e *endpoint) parse(address string) (err error) {
	if !strings.Contains(address, "://") && len(e.keys) == 0 {
		address = "https://" + address // Some such variables hold only a host.
	}
	if e.url, err = url.Parse(address); err != nil {
		e.url = &url.URL{} // The error would repeat a password.
	}
	e.target, err = egress.TargetOf(e.url)
	return err
}

// agentHosts are those that the agent declares, and its endpoints.
func (r *request) agentHosts(endpoints []endpoint) (hosts egress.List) {
	for _, at := range endpoints {
		hosts = append(hosts, egress.Exactly(at.target))
	}
	for _, host := range r.agent.Description.GetAgent().GetHosts() {
		if !strings.Contains(host, ":") {
			host += ":443"
		}
		entries, _ := egress.ParseList([]string{host}) // What is no host cannot be asked for either.
		hosts = append(hosts, entries...)
	}
	return hosts
}
