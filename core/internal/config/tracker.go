package config

// Tracker is the [tracker] table.
type Tracker struct {
	Name      *string  `toml:"name"`
	Label     *string  `toml:"label"`
	List      *string  `toml:"list"`
	Close     *string  `toml:"close"`
	Namespace *string  `toml:"namespace"`
	Timeout   Duration `toml:"timeout"`
}
