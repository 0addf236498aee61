# The custom roles are made from this file. A test compares `called` with the calls that the functions make,
# and `indirect` with what groups and templates of every shape need.

fleet: # On each project that has groups.
  called:
    - compute.backendServices.get
    - compute.backendServices.list
    - compute.disks.get
    - compute.disks.list
    - compute.disks.listEffectiveTags
    - compute.globalOperations.get
    - compute.instanceGroupManagers.get
    - compute.instanceGroupManagers.list
    - compute.instanceGroupManagers.update
    - compute.instanceTemplates.create
    - compute.instanceTemplates.delete
    - compute.instanceTemplates.get
    - compute.instanceTemplates.list
    - compute.instances.get
    - compute.instances.listEffectiveTags
    - compute.projects.get
    - compute.regionBackendServices.get
    - compute.regionOperations.get
    - compute.regionOperations.list
    - compute.reservations.get
    - compute.targetPools.get
    - compute.zoneOperations.get
    - compute.zoneOperations.list
  # Compute Engine authorises the whole group as a patch leaves it: the caller must be able to create its
  # VMs, and to use whatever the group names, even if the patch does not.
  indirect:
    compute.addresses.use: A template has a fixed external address.
    compute.addresses.useInternal: A template has a fixed internal address.
    compute.disks.create: A template creates disks.
    compute.disks.createTagBinding: A template gives its disks Resource Manager tags.
    compute.disks.setLabels: A template labels its disks.
    compute.disks.use: A template attaches an existing disk.
    compute.disks.useReadOnly: The same, read-only.
    compute.healthChecks.use: A group has autohealing.
    compute.httpHealthChecks.use: A group has autohealing by a legacy HTTP check.
    compute.httpsHealthChecks.use: A group has autohealing by a legacy HTTPS check.
    compute.instanceTemplates.useReadOnly: A patch names a template.
    compute.instances.create: A template creates VMs.
    compute.instances.createTagBinding: A template has Resource Manager tags.
    compute.instances.setLabels: A template, or the all-instances configuration, has labels.
    compute.instances.setMetadata: A template, or the all-instances configuration, has metadata.
    compute.instances.setServiceAccount: A template names a service account.
    compute.instances.setTags: A template has network tags.
    compute.networks.get: A clone names a network.
    compute.networks.use: A template names a network and no subnetwork.
    compute.networks.useExternalIp: The same, with an external address.
    compute.regionBackendServices.list: The aggregated list of backend services includes the regional ones.
    compute.regionHealthChecks.use: A group has autohealing by a regional check.
    compute.resourcePolicies.use: A group or its template names a placement policy or a snapshot schedule.
    compute.snapshots.useReadOnly: A template makes a data disk from a snapshot.
    compute.subnetworks.get: A clone names a subnetwork.
    compute.subnetworks.use: A template names a subnetwork.
    compute.subnetworks.useExternalIp: The same, with an external address.
    compute.targetPools.use: A group is in a target pool.

images: # On each project that has groups or images.
  called:
    - compute.images.get
    - compute.images.getFromFamily
    - compute.images.list
  indirect:
    compute.images.useReadOnly: A template names an image.

state: # On the bucket.
  called:
    - storage.objects.create
    - storage.objects.get
    - storage.objects.list
  indirect:
    storage.objects.delete: Writing over an object deletes the generation before it.

notices: # On the notification topic.
  called:
    - pubsub.topics.publish
  indirect: {}

waking: # On the Cloud Tasks queue.
  called:
    - cloudtasks.tasks.create
  indirect: {}
