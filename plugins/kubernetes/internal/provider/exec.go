package provider

import (
	"context"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/sandcastle-go/sandcastle/internal/tail"
)

// maxSaid bounds what is kept of a pod's own words.
const maxSaid = 8 << 10

// exec runs a program in the agent's container through the cluster's API. Its
// arguments are in the cluster's audit log, and nothing can kill it.
func (k *cluster) exec(ctx context.Context, pod *corev1.Pod, argv []string, stdin io.Reader, stdout io.Writer) error {
	options := &corev1.PodExecOptions{Container: containerName, Command: argv, Stdin: stdin != nil, Stdout: true, Stderr: true}
	url := k.request("POST", "pods").Name(pod.Name).SubResource("exec").VersionedParams(options, k.params).URL()
	webSocket, err := remotecommand.NewWebSocketExecutor(k.config, "GET", url.String())
	if err != nil {
		return err
	}
	spdy, err := remotecommand.NewSPDYExecutor(k.config, "POST", url)
	if err != nil {
		return err
	}
	either, err := remotecommand.NewFallbackExecutor(webSocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	stderr := tail.New(maxSaid)
	err = either.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: stderr})
	if said := stderr.String(); err != nil && said != "" {
		return fmt.Errorf("%w: %s", err, said)
	}
	return err
}

// run is exec for a program that says little.
func (k *cluster) run(ctx context.Context, pod *corev1.Pod, argv []string, stdin io.Reader) (string, error) {
	stdout := tail.New(maxSaid)
	err := k.exec(ctx, pod, argv, stdin, stdout)
	return stdout.String(), err
}

// stream is the input and output of a program in a pod.
type stream struct {
	*io.PipeReader
	*io.PipeWriter
	// open ends with the stream.
	open context.Context
	end  context.CancelFunc
}

func (k *cluster) stream(ctx context.Context, pod *corev1.Pod, argv []string) *stream {
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	s := &stream{PipeReader: output, PipeWriter: input}
	s.open, s.end = context.WithCancel(ctx)
	go func() {
		err := k.exec(s.open, pod, argv, stdin, stdout)
		if err == nil {
			err = errors.New("the stream has ended")
		}
		s.end()
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	return s
}

// Close ends the program's input.
func (s *stream) Close() error {
	s.end()
	return errors.Join(s.PipeWriter.Close(), s.PipeReader.Close())
}
