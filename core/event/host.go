package event

import "fmt"

// Host is what became of a sandbox's attempts to reach one host and port. An attempt
// is a connection, or a request in plain HTTP.
type Host struct {
	// Address is as in "example.com:443".
	Address string `json:"address"`
	Refused bool   `json:"refused"`
	// Reason says why it was refused, and AllowWith has the flags that would allow it.
	Reason    string `json:"reason,omitempty"`
	AllowWith string `json:"allowWith,omitempty"`
	// Count is how many attempts of the run have had this outcome so far. It is 0
	// for a host beyond those that the run's result has room for.
	Count int `json:"count"`
}

// describeHost speaks of a host once.
func (p *Printer) describeHost(host *Host) string {
	switch {
	case host.Count != 1:
	case host.Refused:
		return fmt.Sprintf("refused %s: %s; allow it with %s", host.Address, host.Reason, host.AllowWith)
	case p.Verbose:
		return "contacted " + host.Address
	}
	return ""
}
