"""The client of a Seatrial service. It needs none of the service's libraries."""
