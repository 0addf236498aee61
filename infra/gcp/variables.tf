variable "project" {
  description = "The project that Rollwright runs in. Its groups and images are always in reach."
  type        = string
}

variable "region" {
  description = "Where the functions, the bucket and the schedule are. Groups can be anywhere."
  type        = string
  default     = "us-central1"
}

variable "queue_region" {
  description = "Where the Cloud Tasks queue is. Set it only if `region` has no Cloud Tasks."
  type        = string
  default     = null
}

variable "name" {
  description = "The deployment's name. The CLI finds the function NAME and the bucket PROJECT-NAME by it."
  type        = string
  default     = "rollwright"

  validation {
    condition     = can(regex("^[a-z][-a-z0-9]{4,20}[a-z0-9]$", var.name))
    error_message = "The name takes 6 to 22 lower-case letters, digits and hyphens, and starts with a letter."
  }
}

variable "source_zip" {
  description = "The zip that scripts/build_gcp_zip.py writes. The policy file is in it."
  type        = string
}

variable "projects" {
  description = "Further projects with groups: the policy's `projects`."
  type        = set(string)
  default     = []
}

variable "image_projects" {
  description = "Further projects of yours that channels take images from. Public ones need no entry."
  type        = set(string)
  default     = []
}

variable "vm_service_accounts" {
  description = "The email addresses of the service accounts that enrolled groups' VMs run as."
  type        = set(string)
  default     = []
}

variable "operators" {
  description = "Who may send commands and read the state, as IAM members such as group:ops@example.com."
  type        = set(string)
  default     = []

  validation {
    condition     = length(setintersection(var.operators, ["allUsers", "allAuthenticatedUsers"])) == 0
    error_message = "An operator can roll a fleet back. Name people, groups or service accounts."
  }
}

variable "readers" {
  description = "Who may only read the bucket, such as the Terraform runs that own groups."
  type        = set(string)
  default     = []
}

variable "notification_channels" {
  description = "The ids of Cloud Monitoring channels, for the alerts and for notices that need a person."
  type        = list(string)
  default     = []
}
