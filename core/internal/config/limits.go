package config

// Limits are the settings that bound what a run may use.
type Limits struct {
	MaxCost      *float64 `toml:"max_cost"`
	MaxTokens    *int64   `toml:"max_tokens"`
	Timeout      Duration `toml:"timeout"`
	Until        *string  `toml:"until"`
	MaxUnchanged *int     `toml:"max_unchanged"`
	Price        *struct {
		Input      *float64 `toml:"input"`
		Output     *float64 `toml:"output"`
		CacheRead  *float64 `toml:"cache_read"`
		CacheWrite *float64 `toml:"cache_write"`
	} `toml:"price"`
}
