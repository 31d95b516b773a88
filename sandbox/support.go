package sandbox

import "sync"

// Support is what this machine's kernel can enforce.
type Support struct {
	Usable    bool   `json:"usable"`
	Mechanism string `json:"mechanism,omitempty"`
	Reason    string `json:"reason,omitempty"` // why it is not usable
	Signals   bool   `json:"signals"`          // a process inside can't signal one outside
	Hiding    bool   `json:"hiding"`           // a Confinement can hide files
	Sockets   bool   `json:"sockets"`          // a Confinement can cut off other programs' unix sockets
}

// Probe asks the kernel, once.
func Probe() Support { return probed() }

var probed = sync.OnceValue(probe)
