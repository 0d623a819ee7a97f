package parquet

import (
	"bytes"
	"errors"
	"math/big"
	"strconv"

	"github.com/parquet-go/parquet-go/format"

	"github.com/depot/depot/internal/format/typed"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Parquet stores a decimal without its point: as an integer, or in big-endian two's complement.

func decimalLogical(e *element, scale int) (logical, error) {
	inInteger := e.Type.V == format.Int32 || e.Type.V == format.Int64
	if scale < 0 || scale > typed.MaxScale || !inInteger && e.Type.V != format.ByteArray && e.Type.V != format.FixedLenByteArray {
		return logical{}, damaged("the column %s is not a valid decimal", txn.Quote(e.Name))
	}
	var decimals typed.Decimals
	return logical{kind: value.Decimal, decode: func(out *value.Value, raw []byte) (err error) {
		if inInteger {
			return setBytes(out, decimals.FromInt(signed(raw), scale))
		}
		out.Bytes, err = decimals.FromBytes(raw, scale)
		return err
	}}, nil
}

// unscaler takes the point out of a column's decimals.
type unscaler struct {
	scale  int
	digits []byte
	wide   big.Int
}

// put fills all of into with a decimal in two's complement.
func (u *unscaler) put(into, decimal []byte) error {
	whole, fraction, _ := bytes.Cut(decimal, []byte("."))
	fraction = bytes.TrimRight(fraction, "0")
	u.digits = append(append(u.digits[:0], whole...), fraction...)
	for range u.scale - len(fraction) {
		u.digits = append(u.digits, '0')
	}
	var ok bool
	if len(u.digits) <= 18 {
		n, err := strconv.ParseInt(string(u.digits), 10, 64)
		u.wide.SetInt64(n)
		ok = err == nil
	} else {
		_, ok = u.wide.SetString(string(u.digits), 10)
	}
	negative := u.wide.Sign() < 0
	if negative {
		u.wide.Not(&u.wide)
	}
	if !ok || len(fraction) > u.scale || u.wide.BitLen() >= 8*len(into) {
		return errors.New("a decimal does not fit its column")
	}
	u.wide.FillBytes(into)
	if negative {
		for i := range into {
			into[i] = ^into[i]
		}
	}
	return nil
}
