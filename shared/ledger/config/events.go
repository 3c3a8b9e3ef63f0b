package config

// Events says which events are written, and where they are kept.
type Events struct {
	Types    *[]string `json:"types"`    // nil: all
	BigQuery string    `json:"bigQuery"` // a dataset; empty: none
}

// HasEvents reports whether events are switched on.
func (c *Config) HasEvents() bool { return c.Events != nil }
