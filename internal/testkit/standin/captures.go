package standin

import (
	_ "embed" // for the captures
	"encoding/hex"
	"encoding/json"
	"sync"
)

//go:embed lustre-2.17.json
var recording []byte

// Recording is what a real Lustre did with each request.
type Recording struct {
	Version    string `json:"lustre_version"`
	FileSystem struct {
		OSTs  []int            `json:"osts"`
		Pools map[string][]int `json:"pools"`
	} `json:"filesystem"`
	Layouts   []Capture `json:"layouts"`
	EdgeCases []Capture `json:"edge_cases"`
}

// Capture is one request and its outcome.
type Capture struct {
	Name    string   `json:"name"`
	Target  string   `json:"target"` // "file" or "directory"; edge cases tried both
	Options string   `json:"lfs_setstripe_args"`
	Bytes   Hex      `json:"request_hex"`
	Request *Decoded `json:"request"`
	Results struct {
		File      string `json:"delayed_create_ioctl"` // "ok" or an errno's name
		Directory string `json:"directory_setxattr"`
	} `json:"set_result"`
	ReadBack      *Reading `json:"readback"`
	AfterWrite    *Reading `json:"after_write"`
	NewFileInside *Reading `json:"new_file_inside"`
}

// Reading is the attribute lustre.lov at one moment.
type Reading struct {
	WriteOffset int64   `json:"offset"`
	Bytes       Hex     `json:"getxattr_hex"`
	Decoded     Decoded `json:"decoded"`
}

// Decoded is a layout or a component, as the recording spells it out.
type Decoded struct {
	Start       int64     `json:"start"`
	End         int64     `json:"end"`
	Pattern     string    `json:"pattern"`
	StripeBytes int64     `json:"stripe_size"`
	Count       int       `json:"stripe_count"`
	Pool        string    `json:"pool"`
	OSTs        []int     `json:"osts"`
	StartOST    *int      `json:"start_ost"`
	Components  []Decoded `json:"components"`
}

// Hex is bytes that the recording writes in hexadecimal.
type Hex []byte

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

// Recorded returns the captures. Do not change them.
var Recorded = sync.OnceValue(func() *Recording {
	var r Recording
	if err := json.Unmarshal(recording, &r); err != nil {
		panic(err)
	}
	return &r
})
