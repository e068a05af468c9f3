package darshan

import "fmt"

// counters maps the names of the counters that matter to the fields that they add to.
type counters struct {
	whole map[string]*int64
	real  map[string]*float64
}

func countersOf(u *usage) counters {
	c := counters{map[string]*int64{}, map[string]*float64{}}
	for _, prefix := range counterPrefixes {
		c.addFlow(prefix, "READ", "READ", &u.read)
		c.addFlow(prefix, "WRITE", "WRITTEN", &u.write)
		for name, field := range map[string]*int64{
			"OPENS": &u.opens, "INDEP_OPENS": &u.opens, "COLL_OPENS": &u.opens, "SEEKS": &u.seeks, "STATS": &u.stats,
			"FSYNCS": &u.syncs, "FDSYNCS": &u.syncs, "SYNCS": &u.syncs,
			"FASTEST_RANK": &u.fastest.rank, "FASTEST_RANK_BYTES": &u.fastest.bytes,
			"SLOWEST_RANK": &u.slowest.rank, "SLOWEST_RANK_BYTES": &u.slowest.bytes,
		} {
			c.whole[prefix+name] = field
		}
		for i := range u.sizes {
			c.whole[fmt.Sprintf("%sACCESS%d_ACCESS", prefix, i+1)] = &u.sizes[i].value
			c.whole[fmt.Sprintf("%sACCESS%d_COUNT", prefix, i+1)] = &u.sizes[i].count
			c.whole[fmt.Sprintf("%sSTRIDE%d_STRIDE", prefix, i+1)] = &u.gaps[i].value
			c.whole[fmt.Sprintf("%sSTRIDE%d_COUNT", prefix, i+1)] = &u.gaps[i].count
		}
		c.real[prefix+"F_META_TIME"] = &u.metadataSeconds
		c.real[prefix+"F_FASTEST_RANK_TIME"] = &u.fastest.seconds
		c.real[prefix+"F_SLOWEST_RANK_TIME"] = &u.slowest.seconds
	}
	return c
}

// addFlow leaves collective calls out of flow.calls: the record's reader adds them.
func (c counters) addFlow(prefix, verb, participle string, f *flow) {
	for name, field := range map[string]*int64{
		verb + "S": &f.calls, "INDEP_" + verb + "S": &f.calls, "NB_" + verb + "S": &f.calls,
		"COLL_" + verb + "S": &f.collective, "SPLIT_" + verb + "S": &f.collective,
		"CONSEC_" + verb + "S": &f.consecutive, "SEQ_" + verb + "S": &f.forward,
		"BYTES_" + participle: &f.bytes, "MAX_BYTE_" + participle: &f.lastByte,
	} {
		c.whole[prefix+name] = field
	}
	for i, bin := range bins {
		c.whole[prefix+"SIZE_"+verb+"_"+bin.counter] = &f.bins[i]
		c.whole[prefix+"SIZE_"+verb+"_AGG_"+bin.counter] = &f.bins[i]
	}
	c.real[prefix+"F_"+verb+"_TIME"] = &f.seconds
	c.real[prefix+"F_"+verb+"_START_TIMESTAMP"] = &f.began
}
