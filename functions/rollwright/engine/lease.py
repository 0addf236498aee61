"""The lease: only its holder changes the cloud.

It is short, so that a holder which dies or hangs delays the stop of a bad image by little. The holder renews
it as it works, but not once another invocation is waiting, and sends no call that could outlast it.
"""

from datetime import timedelta

from rollwright.engine.deployment import Deployment
from rollwright.errors import CloudError
from rollwright.model.control import Control, Lease
from rollwright.state.store import Document

TERM = timedelta(seconds=90)
# The seconds of the lease that must be left to begin an effect, to send one call, and to store a record.
FOR_AN_EFFECT, FOR_A_CALL, FOR_A_RECORD = 60, 40, 10


def time_left(deployment: Deployment, control: Control) -> timedelta | None:
    """Of someone else's lease. None if it is free."""
    left = control.lease.until - deployment.adapter.now() if control.lease else timedelta()
    return left if left > timedelta() else None


class HeldLease:
    """Make it, store its `term` in the control record, and then call `stored`."""

    def __init__(self, deployment: Deployment, control: Document[Control], holder: str) -> None:
        self._deployment, self._control, self._holder = deployment, control, holder
        self._lease: Lease | None = None
        self._renewable = True
        self._offered_at = self._ends_at = 0.0
        """In the invocation's seconds left, which run on while no reply tells the cloud's time."""

    def term(self) -> Lease:
        self._offered_at = self._deployment.seconds_left()
        now = self._deployment.adapter.now()
        return Lease(self._holder, now + TERM, now + timedelta(seconds=round(self._offered_at) + 5))

    def stored(self, lease: Lease) -> None:
        """The store has just replied, so the cloud's time is fresh, however old the one in `term` was."""
        self._lease = lease
        self._ends_at = self._offered_at - (lease.until - self._deployment.adapter.now()).total_seconds()

    def is_ours(self, control: Control) -> bool:
        return control.lease is not None and control.lease.holder == self._holder

    def lasts(self, seconds: float) -> bool:
        """Whether it lasts that much longer, after a renewal if one is needed and allowed."""
        if self._left() < seconds and self._renewable:
            self._renew()
        return self._left() >= seconds

    def before_call(self) -> None:
        if not self.lasts(FOR_A_CALL):
            raise CloudError("The lease is running out, so another pass goes on from here.", transient=True)

    def _left(self) -> float:
        if not self._lease:
            return 0
        by_the_cloud = (self._lease.until - self._deployment.adapter.now()).total_seconds()
        return min(by_the_cloud, self._deployment.seconds_left() - self._ends_at)

    def _renew(self) -> None:
        def extend(latest: Control) -> None:
            self._renewable = self.is_ours(latest) and not latest.again
            if self._renewable:
                latest.lease = self.term()

        try:
            self._control.update(extend)
        except CloudError:
            # It may not have been stored, so the old term stands.
            return
        control = self._control.value
        if self._renewable and control.lease:
            self.stored(control.lease)
        elif not self.is_ours(control):
            self._lease = None
