// Package oserror words the operating system's errors for messages.
package oserror

import (
	"errors"
	"io/fs"
)

// Cause drops the call and the path from an error whose message names the file anyway.
func Cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
