package provider

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/docker/go-units"

	"github.com/sandcastle-go/sandcastle/plugins/daytona"
	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// imageName keeps an image from being more than a word of a Dockerfile.
var imageName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/@-]*$`)

// settings are the options, as a create takes them.
type settings struct {
	Snapshot  string `json:"snapshot,omitempty"`
	BuildInfo struct {
		Dockerfile string `json:"dockerfileContent"`
	} `json:"buildInfo,omitzero"`
	CPU    int    `json:"cpu,omitempty"`
	Memory int64  `json:"memory,omitempty"`
	Disk   int64  `json:"disk,omitempty"`
	Target string `json:"target,omitempty"`
	Public bool   `json:"public"`

	BlockAll bool   `json:"networkBlockAll,omitempty"`
	Ranges   string `json:"networkAllowList,omitempty"`
	Domains  string `json:"domainAllowList,omitempty"`
}

func validate(config sdk.Config[daytona.Options]) ([]string, error) {
	o := config.Options
	powers, endpointErr := cloud.EndpointPowers(o.Endpoint, "your Daytona key")
	if o.PublicPorts {
		powers = append(powers, cloud.PublicPorts)
	}
	_, err := settingsOf(o, cloud.Asked{})
	return powers, cmp.Or(err, endpointErr)
}

func settingsOf(o daytona.Options, asked cloud.Asked) (s settings, err error) {
	switch {
	case o.Image != "" && o.Snapshot != "":
		return s, errors.New("a snapshot has its own image: give image or snapshot, not both")
	case o.Image != "" && !imageName.MatchString(o.Image):
		return s, fmt.Errorf("image is %.300q: give a name such as node:24", o.Image)
	case o.CPUs < 0:
		return s, fmt.Errorf("cpus is %d: give 1 or more", o.CPUs)
	case o.Image == "" && (o.CPUs > 0 || o.Memory != "" || o.Disk != ""):
		return s, errors.New("a snapshot has its own cpus, memory and disk, and so has the default one: give image too, or choose a larger snapshot")
	}
	memory, memoryErr := gigabytes("memory", o.Memory)
	disk, diskErr := gigabytes("disk", o.Disk)
	network, networkErr := cloud.NetworkOf(o.Network, o.Allow, nil, asked)

	s = settings{Snapshot: o.Snapshot, CPU: o.CPUs, Memory: memory, Disk: disk, Target: o.Region, Public: o.PublicPorts}
	if o.Image != "" {
		s.BuildInfo.Dockerfile = "FROM " + o.Image + "\n"
	}
	s.BlockAll, s.Domains, s.Ranges = network.None, strings.Join(network.Domains, ","), strings.Join(network.Ranges, ",")
	return s, cmp.Or(memoryErr, diskErr, networkErr)
}

func gigabytes(option, text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	size, err := units.RAMInBytes(text)
	if err != nil || size <= 0 || size%units.GiB != 0 {
		return 0, fmt.Errorf("%s is %.300q: give whole gigabytes, such as 4g", option, text)
	}
	return size / units.GiB, nil
}
