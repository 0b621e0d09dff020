"""When the powers of x repeat, modulo a polynomial over GF(2) that is held in an int's bits."""

from math import lcm

from dmmkit.errors import LimitError

_X = 0b10
_FACTORING_EFFORT = 2**18  # It splits every 2^d - 1 up to d = 100, and gives up in a second.


def period(modulus: int) -> int:
    """The least t > 0 with x^t = 1. The modulus must not be a multiple of x.

    It divides a power of two times the 2^d - 1 of the factors' degrees (Lidl and Niederreiter).
    """
    degrees = _factor_degrees(modulus)
    order = lcm(*(2**degree - 1 for degree in degrees)) << modulus.bit_length().bit_length()
    for prime in {2}.union(*map(_primes_of_mersenne, degrees)):
        while order % prime == 0 and _power(order // prime, modulus) == 1:
            order //= prime
    return order


def _factor_degrees(polynomial: int) -> list[int]:
    """The factors whose degrees divide d are those of x^(2^d) - x."""
    degrees, degree, power = [], 0, _X
    while polynomial > 1:
        degree, power = degree + 1, _square(power, polynomial)
        while (common := _gcd(polynomial, power ^ _X)) > 1:
            degrees.append(degree)
            polynomial = _divided(polynomial, common)[0]
    return sorted(set(degrees))


def _primes_of_mersenne(degree: int) -> set[int]:
    if degree == 1:
        return set()
    import sympy

    primes: set[int] = set()
    for divisor in sympy.divisors(degree):
        left = 2**divisor - 1
        for prime in primes:
            left //= prime ** sympy.multiplicity(prime, left)
        primes.update(sympy.factorint(left, limit=_FACTORING_EFFORT))
    if not all(map(sympy.isprime, primes)):
        raise LimitError(f"The circuit's period needs the factors of 2^{degree} - 1: too hard.")
    return primes


def _divided(dividend: int, divisor: int) -> tuple[int, int]:
    quotient = 0
    while (shift := dividend.bit_length() - divisor.bit_length()) >= 0:
        quotient, dividend = quotient | 1 << shift, dividend ^ divisor << shift
    return quotient, dividend


def _gcd(one: int, other: int) -> int:
    while other:
        one, other = other, _divided(one, other)[1]
    return one


def _square(polynomial: int, modulus: int) -> int:
    return _divided(int(f"{polynomial:b}", 4), modulus)[1]  # Squaring spreads the bits.


def _power(exponent: int, modulus: int) -> int:
    power = 1
    for bit in f"{exponent:b}":
        power = _divided(_square(power, modulus) << int(bit), modulus)[1]
    return power
