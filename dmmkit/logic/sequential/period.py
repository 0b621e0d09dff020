"""The period of a linear feedback shift register, from its polynomial over GF(2).

A polynomial is a Python integer whose bit i is the coefficient of x^i. Its period is the least
t > 0 with x^t = 1 modulo it. A multiple of the period follows from the degrees d of the irreducible
factors, and prime factors are then divided out (Lidl and Niederreiter, Finite Fields, chapter 3).
The costly part is factoring each 2^d - 1, which is given up if it is too hard.
"""

from math import lcm

from dmmkit.errors import LimitError

_X = 0b10  # The polynomial x.
# With this `limit`, sympy factors every 2^d - 1 up to d = 100, and gives up on others in a second.
_FACTORING_EFFORT = 2**18


def period(modulus: int) -> int:
    """Return the least t > 0 with x^t = 1. The modulus must not be a multiple of x."""
    degrees = sorted(_factor_degrees(modulus))
    # Repeated factors multiply the period by a power of two, at most the first above the degree.
    order = lcm(*(2**degree - 1 for degree in degrees)) * 2 ** modulus.bit_length().bit_length()
    for prime in {2}.union(*map(_primes_of_mersenne, degrees)):
        while order % prime == 0 and _power(order // prime, modulus) == 1:
            order //= prime
    return order


def _factor_degrees(polynomial: int) -> set[int]:
    """Find the irreducible factors' degrees. Those whose degrees divide d divide x^(2^d) - x."""
    degrees, degree, power = set(), 0, _X  # `power` is x^(2^degree), modulo the polynomial.
    while polynomial > 1:
        degree, power = degree + 1, _square(power, polynomial)
        while (common := _gcd(polynomial, power ^ _X)) > 1:
            degrees.add(degree)
            polynomial, _ = _divided(polynomial, common)
    return degrees


def _primes_of_mersenne(degree: int) -> set[int]:
    """Factor 2^degree - 1, by way of the smaller numbers of that form which divide it."""
    if degree == 1:  # This spares the slow import of sympy.
        return set()
    import sympy

    primes: set[int] = set()
    for divisor in sympy.divisors(degree):
        left = 2**divisor - 1
        for prime in primes:
            left //= prime ** sympy.multiplicity(prime, left)
        primes.update(sympy.factorint(left, limit=_FACTORING_EFFORT))
    if not all(map(sympy.isprime, primes)):
        raise LimitError(
            f"The number of states depends on the prime factors of 2^{degree} - 1, "
            "which are too hard to find."
        )
    return primes


def _divided(dividend: int, divisor: int) -> tuple[int, int]:
    """Return the quotient and the remainder."""
    quotient = 0
    while (shift := dividend.bit_length() - divisor.bit_length()) >= 0:
        quotient, dividend = quotient | 1 << shift, dividend ^ divisor << shift
    return quotient, dividend


def _gcd(one: int, other: int) -> int:
    while other:
        one, other = other, _divided(one, other)[1]
    return one


def _square(polynomial: int, modulus: int) -> int:
    # Over GF(2), squaring moves bit i to bit 2i, as does reading binary digits in base 4.
    return _divided(int(f"{polynomial:b}", 4), modulus)[1]


def _power(exponent: int, modulus: int) -> int:
    """Return x to this power, by repeated squaring."""
    power = 1
    for bit in f"{exponent:b}":  # A shift by one place multiplies by x.
        power = _divided(_square(power, modulus) << int(bit), modulus)[1]
    return power
