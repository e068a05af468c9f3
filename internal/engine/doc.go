// Package engine is the timed loop that every workload shares.
//
// A workload begins a Session, calls Measure for each phase with a body that moves data
// through a Worker, adds the phases that it wants kept, and ends the Session:
//
//	session := engine.Begin(ctx, group.Using(storage), plan, dir)
//	session.Own(path)
//	written, err := session.Measure(spec, func(w *engine.Worker) error {
//		file, err := w.Open(request)
//		if err != nil {
//			return err
//		}
//		_, err = w.Transfer(file, engine.Transfers{Plan: plan, Pattern: pattern})
//		return w.Finish(file, true, err)
//	})
//	if err == nil {
//		err = session.Add(written)
//	}
//	return session.End(err)
//
// Session methods are collective unless they say otherwise, and return the same error
// on every rank. Figures are complete on rank 0 only.
package engine
