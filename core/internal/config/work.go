package config

// Work are the settings that only the work on a backlog has.
type Work struct {
	Jobs          *int     `toml:"jobs"`
	Review        *bool    `toml:"review"`
	Notify        *string  `toml:"notify"`
	TaskMaxCost   *float64 `toml:"task_max_cost"`
	TaskMaxTokens *int64   `toml:"task_max_tokens"`
	TaskTimeout   Duration `toml:"task_timeout"`
}
