package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

func inspectImage(flags *pflag.FlagSet, args []string) error {
	rest, err := parse(flags, args, 1, 1)
	if err != nil {
		return err
	}
	details, err := quietly("image", "inspect", rest[0])
	if err != nil {
		return failure("notFound", "image not found: "+rest[0])
	}
	var found [1]struct {
		ID, OS, Architecture string
		Size                 int64
		Config               object
	}
	if err := json.Unmarshal([]byte(details), &found); err != nil {
		return err
	}
	image := found[0]
	variant := func(system, arch string, config object) object {
		return object{
			"platform": encode(object{"os": encode(system), "architecture": encode(arch)}), "size": encode(image.Size),
			"config": encode(object{"os": encode(system), "architecture": encode(arch), "config": encode(config)}),
		}
	}
	// Registries list an image's attestations among its platforms.
	entry := object{"variants": encode([]object{variant("unknown", "unknown", object{}), variant(image.OS, image.Architecture, image.Config)})}
	name, descriptor := encode(rest[0]), encode(object{"digest": encode(image.ID)})
	if old() {
		entry["name"], entry["index"] = name, descriptor
	} else {
		entry["id"], entry["configuration"] = encode(strings.TrimPrefix(image.ID, "sha256:")), encode(object{"name": name, "descriptor": descriptor})
	}
	fmt.Printf("%s\n", encode([]object{entry}))
	return nil
}

func deleteImage(flags *pflag.FlagSet, args []string) error {
	rest, err := parse(flags, args, 1, 1)
	if err != nil {
		return err
	}
	if _, err := quietly("image", "rm", rest[0]); err != nil {
		return failure("internalError", fmt.Sprintf("failed to delete one or more images: [%q]", rest[0]))
	}
	fmt.Println(rest[0])
	return nil
}

func build(flags *pflag.FlagSet, args []string) error {
	same, file := pass(flags, "tag", "build-arg"), flags.String("file", "", "")
	pass(flags, "progress", "dns")
	rest, err := parse(flags, args, 1, 1)
	if err != nil {
		return err
	}
	info, err := os.Stat(*file)
	if err != nil {
		return fmt.Errorf("dockerfile does not exist %s", *file)
	}
	if info.Size() >= 16<<10 {
		return failure("invalidArgument", fmt.Sprintf("Dockerfile size (%d bytes) exceeds the maximum allowed size of 16384 bytes.", info.Size()))
	}
	cmd := docker(slices.Concat([]string{"build", "--network=none", "--force-rm", "--file", *file}, *same, rest)...)
	cmd.Env = append(os.Environ(), "DOCKER_BUILDKIT=0")
	return cmd.Run()
}
