package engine

import (
	"strings"

	"github.com/docker/docker/api/types/container"
)

// podmanSpec is the part of Podman's SpecGenerator that a spec needs. Podman's own
// Go package would link the whole engine. What is false or zero is still sent,
// so that containers.conf cannot switch it on.
type podmanSpec struct {
	Name       string                  `json:"name"`
	Image      string                  `json:"image"`
	Labels     map[string]string       `json:"labels"`
	Entrypoint []string                `json:"entrypoint"`
	Env        map[string]string       `json:"env"`
	WorkDir    string                  `json:"work_dir,omitempty"`
	User       string                  `json:"user"`
	Groups     []string                `json:"groups,omitempty"`
	Runtime    string                  `json:"oci_runtime,omitempty"`
	Health     *container.HealthConfig `json:"healthconfig"`
	Log        podmanLog               `json:"log_configuration"`

	Stdin       bool   `json:"stdin"`
	Remove      bool   `json:"remove"`
	Volatile    bool   `json:"volatile"`
	StopTimeout int    `json:"stop_timeout"`
	Init        bool   `json:"init"`
	Systemd     string `json:"systemd"`
	Notify      string `json:"sdnotifyMode"`
	HostEnv     bool   `json:"env_host"`
	HostProxy   bool   `json:"httpproxy"`

	Privileged      bool     `json:"privileged"`
	NoNewPrivileges bool     `json:"no_new_privileges"`
	CapAdd          []string `json:"cap_add,omitempty"`
	CapDrop         []string `json:"cap_drop,omitempty"`

	UserNS   podmanNamespace     `json:"userns"`
	PidNS    podmanNamespace     `json:"pidns"`
	NetNS    podmanNamespace     `json:"netns"`
	Networks map[string]struct{} `json:"Networks,omitempty"`

	ReadOnly     bool           `json:"read_only_filesystem"`
	ScratchDirs  bool           `json:"read_write_tmpfs"`
	ImageVolumes string         `json:"image_volume_mode"`
	Mounts       []podmanMount  `json:"mounts,omitempty"`
	Volumes      []podmanVolume `json:"volumes,omitempty"`
	Devices      []podmanDevice `json:"devices,omitempty"`
	Limits       podmanLimits   `json:"resource_limits,omitzero"`
}

type (
	podmanLog struct {
		Driver string `json:"driver"`
	}
	podmanNamespace struct {
		Mode  string `json:"nsmode,omitempty"`
		Value string `json:"value,omitempty"`
	}
	podmanMount struct {
		Type        string   `json:"type"`
		Source      string   `json:"source"`
		Destination string   `json:"destination"`
		Options     []string `json:"options"`
	}
	podmanVolume struct{ Dest string }
	podmanDevice struct {
		Path string `json:"path"`
	}
	podmanLimits struct {
		CPU struct {
			Quota  int64 `json:"quota"`
			Period int64 `json:"period"`
		} `json:"cpu,omitzero"`
		Memory struct {
			Limit int64 `json:"limit"`
			Swap  int64 `json:"swap"`
		} `json:"memory,omitzero"`
		Pids struct {
			Limit int64 `json:"limit"`
		} `json:"pids,omitzero"`
	}
)

func (s spec) podman() podmanSpec {
	p := podmanSpec{
		Name: s.name, Image: s.config.Image, Labels: s.config.Labels, Entrypoint: s.config.Entrypoint, Env: map[string]string{},
		WorkDir: s.config.WorkingDir, User: s.config.User, Groups: s.host.GroupAdd, Runtime: s.host.Runtime,
		Health: s.config.Healthcheck, Log: podmanLog{s.host.LogConfig.Type},
		Stdin: true, Remove: s.host.AutoRemove, Volatile: s.host.AutoRemove, Systemd: "false", Notify: "ignore",
		NoNewPrivileges: true, CapAdd: s.host.CapAdd, CapDrop: s.host.CapDrop,
		UserNS: namespace(string(s.host.UsernsMode), "host"), PidNS: namespace(string(s.host.PidMode), "private"),
		ReadOnly: s.host.ReadonlyRootfs, ImageVolumes: "anonymous", Mounts: s.podmanMounts(), Limits: limitsOf(s.host.Resources),
	}
	for _, entry := range s.config.Env {
		name, value, _ := strings.Cut(entry, "=")
		p.Env[name] = value
	}
	for _, volume := range s.host.Mounts {
		p.Volumes = append(p.Volumes, podmanVolume{volume.Target})
	}
	for _, d := range s.host.Devices {
		p.Devices = append(p.Devices, podmanDevice{d.PathOnHost + ":" + d.PathInContainer + ":" + d.CgroupPermissions})
	}
	switch network := namespace(string(s.host.NetworkMode), "default"); network.Mode {
	case "default", "none", "host", "bridge", "container", "slirp4netns", "pasta":
		p.NetNS = network
	default:
		p.NetNS, p.Networks = podmanNamespace{Mode: "bridge"}, map[string]struct{}{network.Mode: {}}
	}
	return p
}

// namespace reads MODE or MODE:VALUE.
func namespace(text, otherwise string) podmanNamespace {
	if text == "" {
		text = otherwise
	}
	mode, value, _ := strings.Cut(text, ":")
	return podmanNamespace{mode, value}
}

func (s spec) podmanMounts() (all []podmanMount) {
	for _, b := range s.binds {
		options := []string{"rbind", "rw"}
		if b.ReadOnly {
			options[1] = "ro"
		}
		if b.Label != "" {
			options = append(options, b.Label)
		}
		all = append(all, podmanMount{"bind", b.Host, b.Sandbox, options})
	}
	for target, options := range s.host.Tmpfs {
		all = append(all, podmanMount{"tmpfs", "tmpfs", target, podmanTmpfs(options, s.config.User)})
	}
	return all
}

// podmanTmpfs keeps the last of each option, since Podman refuses a second one.
// Podman would also fill the tmpfs with what lies under it, and knows no owner
// but U, the container's user.
func podmanTmpfs(options, user string) []string {
	uid, gid, _ := strings.Cut(user, ":")
	kept, at := []string{"notmpcopyup", "U"}, map[string]int{}
	for option := range strings.SplitSeq(options, ",") {
		if option == "uid="+uid || option == "gid="+gid {
			continue
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(option, "no"), "=")
		if name == "ro" {
			name = "rw"
		}
		if i, seen := at[name]; seen {
			kept[i] = option
			continue
		}
		at[name] = len(kept)
		kept = append(kept, option)
	}
	return kept
}

func limitsOf(r container.Resources) (l podmanLimits) {
	const period = 100_000 // in microseconds
	if r.NanoCPUs != 0 {
		l.CPU.Quota, l.CPU.Period = r.NanoCPUs*period/1e9, period
	}
	l.Memory.Limit, l.Memory.Swap = r.Memory, r.MemorySwap
	if r.PidsLimit != nil {
		l.Pids.Limit = *r.PidsLimit
	}
	return l
}
