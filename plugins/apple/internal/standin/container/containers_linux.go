package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// rootLabel keeps apart the stand-ins that share an engine.
const rootLabel = "standin.root"

var (
	validName   = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]{1,62}$`)
	validMemory = regexp.MustCompile(`^(?i)\d+[kmgtp]?$`)
)

// pass declares flags that mean the same to Docker, and returns what was given.
func pass(flags *pflag.FlagSet, names ...string) *[]string {
	var given []string
	for _, name := range names {
		flags.Func(name, "", func(value string) error {
			given = append(given, "--"+name+"="+value)
			return nil
		})
	}
	return &given
}

func run(flags *pflag.FlagSet, args []string) error {
	var (
		same        = pass(flags, "env", "workdir", "entrypoint", "label", "cap-drop", "platform")
		interactive = flags.Bool("interactive", false, "")
		autoRemove  = flags.Bool("rm", false, "")
		name        = flags.String("name", "", "")
		user        = flags.String("user", "0:0", "")
		memory      = flags.String("memory", "1G", "")
		network     = flags.String("network", "default", "")
		volumes     = flags.StringArray("volume", nil, "")
		kernelArgs  = flags.StringArray("kernel-arg", nil, "")
	)
	// Docker's /sys is read-only already, and the test engine has no network.
	pass(flags, "read-only-path", "dns", "progress")
	flags.Int64("cpus", 4, "")
	rest, err := parse(flags, args, 1, math.MaxInt)
	switch {
	case err != nil:
		return err
	case !validName.MatchString(*name):
		return failure("invalidArgument", "container ID "+*name+" is not a valid container ID")
	case !validMemory.MatchString(*memory):
		return failure("invalidArgument", "invalid size "+*memory)
	case *network != "default" && *network != "none":
		return failure("notFound", "network "+*network+" not found")
	case exists(*name):
		return failure("exists", "container with id "+*name+" already exists")
	}
	defer unshare(*name)
	binds, err := share(*name, *user, *volumes)
	if err != nil {
		return err
	}
	// Docker's filter does what that argument does, and a machine has no other.
	const noNamespaces = "sysctl.user.max_user_namespaces=0"
	if !slices.Contains(*kernelArgs, noNamespaces) || setting("ignore") == noNamespaces {
		*same = append(*same, "--security-opt=seccomp=unconfined")
	}
	log, err := appendTo("stdio.log")
	if err != nil {
		return err
	}
	cmd := docker(slices.Concat([]string{
		"run", "--pull=never", "--log-driver=none", "--network=none", "--name", *name, "--user", *user, "--memory", *memory,
		"--interactive=" + strconv.FormatBool(*interactive), "--rm=" + strconv.FormatBool(*autoRemove), "--label", rootLabel + "=" + state(""),
	}, *same, binds, rest)...)
	cmd.Stdin, cmd.Stdout = os.Stdin, io.MultiWriter(log, os.Stdout)
	return cmd.Run()
}

func execute(flags *pflag.FlagSet, args []string) error {
	same, interactive := pass(flags, "user", "env", "workdir"), flags.Bool("interactive", false, "")
	rest, err := parse(flags, args, 2, math.MaxInt)
	if err != nil {
		return err
	}
	if !exists(rest[0]) {
		return failure("notFound", "get failed: container "+rest[0]+" not found")
	}
	cmd := docker(slices.Concat([]string{"exec", "--interactive=" + strconv.FormatBool(*interactive)}, *same, rest)...)
	cmd.Stdin = os.Stdin
	return cmd.Run()
}

func remove(flags *pflag.FlagSet, args []string) error {
	force := flags.Bool("force", false, "")
	rest, err := parse(flags, args, 1, 1)
	if err != nil {
		return err
	}
	name := rest[0]
	defer unshare(name)
	if !exists(name) {
		return failure("notFound", "container with ID "+name+" not found")
	}
	if os.Remove(state("stopping")) != nil {
		_, _ = quietly("rm", "--force="+strconv.FormatBool(*force), name)
	}
	if exists(name) {
		return failure("invalidState", "container "+name+" is stopping and can not be deleted")
	}
	fmt.Println(name)
	return nil
}

func exists(name string) bool {
	_, err := quietly("container", "inspect", name)
	return err == nil
}

func list(flags *pflag.FlagSet, args []string) error {
	all, format := flags.Bool("all", false, ""), flags.String("format", "table", "")
	if _, err := parse(flags, args, 0, 0); err != nil || *format != "json" {
		return fmt.Errorf("the stand-in lists only as JSON: %q", args)
	}
	ids, err := quietly("ps", "--quiet", "--all="+strconv.FormatBool(*all), "--filter", "label="+rootLabel+"="+state(""))
	if err != nil {
		return err
	}
	// Some may have gone meanwhile.
	details, _ := quietly(append([]string{"container", "inspect"}, strings.Fields(ids)...)...)
	var found []struct {
		Name    string
		Created time.Time
		State   struct{ Running bool }
		Config  struct{ Labels object }
	}
	_ = json.Unmarshal([]byte(details), &found)
	entries := []object{}
	for _, c := range found {
		id, status := encode(c.Name[1:]), encode(map[bool]string{true: "running", false: "stopped"}[c.State.Running])
		entry := object{"configuration": encode(object{"id": id, "labels": encode(c.Config.Labels), "creationDate": encode(c.Created.Truncate(time.Second))})}
		if old() {
			entry["status"], entry["networks"] = status, encode([]object{})
		} else {
			entry["id"], entry["status"] = id, encode(object{"state": status, "networks": encode([]object{})})
		}
		entries = append(entries, entry)
	}
	fmt.Printf("%s\n", encode(entries))
	return nil
}
