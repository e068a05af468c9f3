package format

import "fmt"

// AppendLMDBKey adds a sample's key: its number in ten digits or more.
func AppendLMDBKey(out []byte, sample int64) []byte { return fmt.Appendf(out, "%010d", sample) }
