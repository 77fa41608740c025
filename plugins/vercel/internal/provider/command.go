package provider

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
)

// maxLogLine is far above what a process writes at once.
const maxLogLine = 64 << 20

type commandRequest struct {
	Command     string   `json:"command"`
	Args        []string `json:"args"`
	Env         struct{} `json:"env"`
	Sudo        bool     `json:"sudo"`
	AttachStdin bool     `json:"attachStdin"`
}

type commandAnswer struct {
	Command struct {
		ID       string
		ExitCode *int
	}
}

type command struct {
	box  *box
	path string
}

func (b *box) Start(ctx context.Context, script string) (cloud.Process, error) {
	body := cloud.JSON(commandRequest{Command: "sh", Args: []string{"-c", script}, AttachStdin: true})
	answer, err := cloud.Call[commandAnswer](ctx, b.service.api, b.post("/cmd", body))
	return command{b, "/cmd/" + url.PathEscape(answer.Command.ID)}, err
}

func (c command) get(path string) cloud.Request {
	request := c.box.post(c.path+path, nil)
	request.Method = http.MethodGet
	return request
}

// Output replays from the start each time.
func (c command) Output(ctx context.Context) (io.ReadCloser, error) {
	body, err := c.box.service.api.Stream(ctx, c.get("/logs"))
	if err != nil {
		return nil, err
	}
	text, sink := io.Pipe()
	go func() {
		defer body.Close()
		records := bufio.NewScanner(body)
		records.Buffer(nil, maxLogLine)
		for records.Scan() {
			var record struct{ Data string }
			// An error's data is an object, and the next request says as much.
			if json.Unmarshal(records.Bytes(), &record) != nil {
				break
			}
			if _, err := io.WriteString(sink, record.Data); err != nil {
				break
			}
		}
		sink.CloseWithError(records.Err())
	}()
	return text, nil
}

func (c command) Send(ctx context.Context, lines []byte) error {
	return c.box.service.api.Do(ctx, c.box.post(c.path+"/stdin", cloud.JSON(map[string][]byte{"data": lines})))
}

func (c command) Exited(ctx context.Context) (bool, error) {
	answer, err := cloud.Call[commandAnswer](ctx, c.box.service.api, c.get(""))
	return answer.Command.ExitCode != nil, err
}

func (command) Release(context.Context) {}
